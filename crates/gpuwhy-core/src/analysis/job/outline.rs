//! What is kept of a command line in anything that is saved or made for pasting.
//!
//! Any value can be a secret, whatever its option is called. So only the program, the script and the options' names stay.

use crate::text::file_name;

const LEFT_OUT: &str = "...";
const SCRIPT_ENDINGS: [&str; 11] = ["py", "pyz", "ipynb", "sh", "bash", "R", "jl", "js", "pl", "bat", "ps1"];
const LONGEST_NAME: usize = 48;

/// `python`, `python3.12` or `python.exe`, in any folder.
pub fn is_python(program: &str) -> bool {
    let name = file_name(program).rsplit('\\').next().unwrap_or_default().trim_end_matches(".exe");
    let version = name.strip_prefix("python").map(|rest| rest.trim_end_matches(['t', 'm', 'w']));
    version.is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'))
}

fn is_interpreter(program: &str) -> bool {
    is_python(program) || ["sh", "bash", "zsh"].contains(&file_name(program))
}

fn is_name(word: &str) -> bool {
    let is_start = |c: char| c.is_ascii_alphabetic() || c == '_';
    let is_part = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    word.starts_with(is_start) && word.len() <= LONGEST_NAME && word.chars().all(is_part)
}

/// The name and the value in `NAME=value`, which a shell takes for a variable when it comes before the program.
pub fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| is_name(name) && !name.contains(['-', '.']))
}

/// An option's name, with a mark for the value that is joined to it.
fn option(word: &str) -> Option<String> {
    if word == "--" {
        return Some(word.into());
    }
    if let Some(long) = word.strip_prefix("--") {
        return match long.split_once('=') {
            Some((name, _)) => is_name(name).then(|| format!("--{name}={LEFT_OUT}")),
            None => is_name(long).then(|| word.into()),
        };
    }
    // In `-pVALUE` only the first letter is surely a name.
    let short = word.strip_prefix('-')?;
    let letter = short.chars().next().filter(char::is_ascii_alphabetic)?;
    Some(format!("-{letter}{}", if short.len() > 1 { LEFT_OUT } else { "" }))
}

/// The command line with `...` for every value. `is_file` tells a script from a value that looks like one.
pub fn outline(words: &[String], is_file: impl Fn(&str) -> bool) -> Vec<String> {
    let variables: Vec<(&str, &str)> = words.iter().map_while(|word| assignment(word)).collect();
    let mut kept: Vec<String> = variables.iter().map(|(name, _)| format!("{name}={LEFT_OUT}")).collect();
    let words = &words[variables.len()..];
    // A process can rewrite its command line, and then all of it is one word.
    let program = words.first().map(|word| if is_file(word) { word } else { word.split(' ').next().unwrap_or(word) });
    kept.extend(program.map(str::to_owned));
    let mut seeks_script = true;
    let mut in_python = program.is_some_and(is_python);
    for (previous, word) in words.iter().zip(words.iter().skip(1)) {
        let has_ending = word.rsplit_once('.').is_some_and(|(_, ending)| SCRIPT_ENDINGS.contains(&ending));
        let is_module = in_python && previous == "-m" && is_name(word);
        if let Some(name) = option(word) {
            seeks_script &= word != "-c";
            kept.push(name);
        } else if seeks_script && is_interpreter(word) && (is_name(word) || is_file(word)) {
            in_python = is_python(word);
            kept.push(word.clone());
        } else if seeks_script && (is_module || ((has_ending || is_interpreter(previous)) && is_file(word))) {
            seeks_script = false;
            kept.push(word.clone());
        } else if kept.last().is_none_or(|last| last != LEFT_OUT) {
            kept.push(LEFT_OUT.into());
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::command;

    fn of(line: &str) -> String {
        let words: Vec<String> = line.split(' ').map(|word| word.replace('~', " ")).collect();
        command(outline(&words, |path| ["train.py", "other.py", "go", "my job.sh"].contains(&path))).to_string()
    }

    #[test]
    fn the_program_the_script_and_the_names_of_options_stay() {
        for (line, expected) in [
            ("python -u train.py --lr 0.1 --fast other.py", "python -u train.py --lr ... --fast ..."),
            ("timeout 1h python3.12 -m pkg.train -m 3", "timeout ... python3.12 -m pkg.train -m ..."),
            (
                "torchrun --nproc-per-node=2 --standalone train.py",
                "torchrun --nproc-per-node=... --standalone train.py",
            ),
            ("bash go 1 2", "bash go ..."),
            ("bash my~job.sh", "bash 'my job.sh'"),
            ("A=1 ./server -- -5", "A=... ./server -- ..."),
        ] {
            assert_eq!(of(line), expected);
        }
    }

    #[test]
    fn no_value_stays_in_any_form() {
        for line in [
            "python train.py --api_key S3CRET",
            "python train.py --k=S3CRET",
            "python train.py -pS3CRET",
            "python train.py -key S3CRET",
            "python train.py wandb.key=S3CRET",
            "python train.py {\"api_key\":~\"S3CRET\"}",
            "python train.py S3CRET==",
            "python train.py --key~S3CRET",
            "python -c key='S3CRET'",
            "KEY=S3CRET python train.py",
            "env KEY=S3CRET python train.py",
            "./client --token S3CRET.sh",
            "./client https://user:S3CRET@example.org/python",
            "./client -m S3CRET",
            "sh -c python~train.py~S3CRET",
            "worker~--key~S3CRET",
        ] {
            assert!(!of(line).contains("S3CRET"), "{}", of(line));
        }
    }
}
