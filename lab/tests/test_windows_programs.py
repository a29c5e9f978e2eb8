"""Compiled programs under wine. They are made up, since no Ollama or llama.cpp for Windows is at hand."""


def test_a_program_that_needs_a_dll_off_the_path(windows):
    opened, runtime = windows("torch"), "cuda/bin/cudart64_12.dll"
    opened.dll(runtime, "int cudaMalloc(void) { return 0; }")
    opened.program_file("app/solver.exe", "int cudaMalloc(void); int main(void) { return cudaMalloc(); }", runtime)
    opened.type(r"set CUDA_PATH=C:\cuda")
    report = opened.gpuwhy(r"C:\app\solver.exe")
    assert (report["verdict"], report["findings"][0]["id"]) == ("fails", "library-not-on-path")
    assert opened.attempt(r"C:\app\solver.exe")[0] != 0
    for step in report["plan"]["steps"]:
        if step["command"]:
            opened.type(step["command"])
    assert (opened.gpuwhy(r"C:\app\solver.exe")["verdict"], opened.attempt(r"C:\app\solver.exe")[0]) == ("gpu", 0)


def test_ollama_is_judged_by_its_process_and_gets_the_steps_for_its_app(windows):
    opened, backend = windows("torch"), "Ollama/lib/ollama/cuda_v12"
    opened.program_file("Ollama/ollama.exe", "#include <windows.h>\nint main(void) { Sleep(60000); }")
    opened.dll(f"{backend}/cudart64_12.dll", "void cudaMalloc(void) {}")
    opened.dll(f"{backend}/ggml-cuda.dll", "void cudaMalloc(void), *use = cudaMalloc;", f"{backend}/cudart64_12.dll")
    opened.type(r"set PATH=C:\Ollama;%PATH%")
    assert opened.gpuwhy("ollama")["verdict"] == "gpu"
    opened.type(r"reg add HKCU\Environment /v OLLAMA_LLM_LIBRARY /d cuda /f")
    for line in ("set OLLAMA_LLM_LIBRARY=cuda", "start /b ollama serve", "set OLLAMA_LLM_LIBRARY="):
        opened.type(line)
    report = opened.gpuwhy("ollama")
    assert (report["verdict"], report["findings"][0]["id"]) == ("cpu", "override-wrong")
    remove, restart = report["plan"]["steps"]
    opened.type(remove["command"])
    assert "taskbar" in restart["description"]
    assert opened.attempt(r"reg query HKCU\Environment /v OLLAMA_LLM_LIBRARY")[0] == 1
