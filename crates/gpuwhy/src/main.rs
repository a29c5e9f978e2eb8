fn main() -> std::process::ExitCode {
    gpuwhy::main()
}
