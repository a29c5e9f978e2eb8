//! Credentials in a log's lines are masked, and the evidence around them is not. Every credential here is made up.

use gpuwhy_core::analysis::explain::{explain, read_log};
use gpuwhy_core::privacy::Identity;

use crate::explain::piped;

const ERROR: &str = "RuntimeError: CUDA error: invalid device ordinal";

fn masked(text: &str) -> String {
    Identity::default().mask_text(text)
}

fn quoted(text: &str) -> String {
    explain(&read_log(text.as_bytes()), None).findings[0].evidence.join("\n")
}

#[test]
fn a_value_after_a_credentials_name() {
    let forms = r#"--api_key §
        --wandb_key §
        --hf-token=§ --epochs 3
        -password §
        --db-pass '§'
        ['--api-key', '§', '--lr', '0.1']
        {"api_key": "§", "lr": 0.1}
        {"clientSecret":"§"}
        {\"token\": \"§\"}
        {'auth': '§'}
        api_keys: [§]
        password: §
        wandb.key = §
        :secret => "§"
        Namespace(lr=0.1, hub_token='§', seed=1)
        Config(api_key=§,lr=1)
        password=SecretStr('§')
        api_key: str = "§"
        export AWS_SECRET_ACCESS_KEY="§"
        PGPASSWORD=§ psql
        OPENAI_API_KEY_2=§
        os.environ["WANDB_API_KEY"] = "§"
        os.environ.setdefault('HF_TOKEN', '§')
        {"name": "DB_PASSWORD", "value": "§"}
        <password>§</password>
        Server=db;Pwd=§;Timeout=3
        Authorization: §
        -H "X-Api-Key: §"
        Bearer §
        Cookie: §
        postgres://§@db/runs
        https://example.org/a?X-Amz-Signature=§&v=1
        https://example.org/a?code=§
        token%3D§"#;
    for form in forms.lines().map(str::trim) {
        let expected = form.replace('§', "<secret>");
        assert_eq!(masked(&form.replace('§', "swordfish")), expected);
        assert_eq!(masked(&expected), expected);
    }
}

#[test]
fn a_value_is_masked_whole() {
    for (text, expected) in [
        ("password='two words, \\'one\\' quoted' next", "password='<secret>' next"),
        ("token=\"never closed\nnext", "token=\"<secret>\nnext"),
        ("password=a:b&c!é next", "password=<secret> next"),
        ("  password: two plain words\nnext", "  password: <secret>\nnext"),
        ("key_passphrase = two words; next", "key_passphrase = <secret>; next"),
        ("secret: two words RuntimeError: no", "secret: <secret> RuntimeError: no"),
        ("Authorization: Basic dTpw next", "Authorization: <secret> next"),
        ("Authorization: Digest username=\"u\", response=\"6629\" next", "Authorization: <secret> next"),
        ("Set-Cookie: a=one; b=two next", "Set-Cookie: <secret> next"),
        ("redis://:p@ss/w@cache:6379/0", "redis://<secret>@cache:6379/0"),
        ("Incorrect API key provided: abc123", "Incorrect API key provided: <secret>"),
        ("the password is hunter2 today", "the password is <secret> today"),
        ("wandb login 1a2b3c4d", "wandb login <secret>"),
        ("a -----BEGIN EC PRIVATE KEY-----\nMHcC\nAQEE\n-----END EC PRIVATE KEY----- b", "a <secret> b"),
    ] {
        assert_eq!(masked(text), expected);
    }
}

#[test]
fn a_password_of_several_words_is_not_quoted() {
    let lines = quoted(&format!("{ERROR} passphrase: correct horse battery"));
    assert!(lines.ends_with("ordinal passphrase: <secret>"), "{lines}");
}

#[test]
fn a_token_without_a_name() {
    let prefixed = ["hf_", "ghp_", "sk-ant-", "xoxb-", "nvapi-", "AIza", "ya29.", "eyJ"];
    let prefixed = prefixed.map(|prefix| format!("{prefix}{}", "a".repeat(24)));
    let bare = ["0123456789abcdef0123456789abcdef01234567", "123e4567-e89b-12d3-a456-426614174000"];
    for token in prefixed.iter().map(String::as_str).chain(bare) {
        assert_eq!(masked(&format!("sent {token}, twice")), "sent <secret>, twice");
    }
    assert_eq!(masked("https://example.org/hook/q7Zk2LmP9xWv4RtY8bNc1HdF"), "https://example.org/hook/<secret>");
}

#[test]
fn nearly_all_random_strings() {
    let base64: Vec<char> = ('a'..='z').chain('A'..='Z').chain('0'..='9').chain(['+', '/']).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for (alphabet, length) in [(&base64[..62], 32), (&base64[..], 40)] {
        let mut token = || (0..length).map(|_| alphabet[random.usize(..alphabet.len())]).collect::<String>();
        let hidden = (0..500).filter(|_| masked(&token()) == "<secret>").count();
        assert!(hidden >= 475, "{hidden} of 500");
    }
}

#[test]
fn evidence_stays() {
    let lines = "libcublasLt.so.12: cannot open shared object file
        /usr/lib/libsecret-1.so.0: undefined symbol: _ZN3c104cuda9SetDeviceEi7f3K2b9Qx1Zr8
        undefined symbol: __nvJitLinkAddData_12_1, version libnvJitLink.so.12
        cudaErrorCompatNotSupportedOnDevice cudnnGetRNNTempSpaceSizes_v8 CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED
        CUDA_VISIBLE_DEVICES=GPU-8f3c2a1b-77d0-4c5e-9b1a-0e6f5d4c3b2a,MIG-8f3c2a1b-77d0-4c5e-9b1a-0e6f5d4c3b2a
        LD_LIBRARY_PATH=/run/secrets:/nix/store/9x4k2mz7q1w8r5n3b6v0c2j4h8g1f5d7-cuda/lib PWD=/srv/app PATH=$PWD:$PATH
        C:\\envs\\0123456789abcdef0123456789abcdef\\Lib
        tensorflow 2.15.0 cuda120py311h51447cc_201, torch 2.1.0a0+git7bcf7da
        flash_attn-2.7.4+cu12torch2.4cxx11abiFALSE-cp310-cp310-linux_x86_64.whl
        sm80_xmma_gemm_f32f32_tf32f32_f32_tn_n_tilesize128x128x32_stage3_warpsize2x2x1
        could not insert 'nvidia': Key was rejected by service; Required key not available
        Loading of module with unavailable key is rejected; PKCS#7 signature not signed with a trusted key
        KeyError: 'cuda' in the forward pass: CUDA error, max_new_tokens=512, tokenizer=bert, token=None
        --use_auth_token --gpus all --token_file /etc/t
        /app/token.py:12: UserWarning: Failed to create session: RuntimeError: no
        python -m pip install torch --index-url https://download.pytorch.org/whl/cu126";
    for line in lines.lines() {
        assert_eq!(masked(line), line);
    }
}

#[test]
fn a_command_line_in_a_log_keeps_only_what_concerns_the_gpu() {
    for form in [
        "CUDA_VISIBLE_DEVICES=3 DB=§ python train.py --anything § -k § --device cuda:3 --epochs 10 db.x=§",
        "Command '['python', 'train.py', '--anything', '§', '--gpus', '0,1']' failed:",
        "docker run --rm --gpus all -e DB=§ -v /data:/data",
        "curl -u § and mysql -p§",
        "Namespace(anything='§', device='cuda:1', lr=1e-4)",
    ] {
        let expected = format!("line 1: {} {ERROR}", form.replace('§', "<secret>"));
        assert_eq!(quoted(&format!("{} {ERROR}", form.replace('§', "sword:fish"))), expected);
    }
}

#[test]
fn no_cut_and_no_line_break_lets_a_secret_through() {
    for padding in 0..160 {
        let filler = "x".repeat(padding);
        let long = format!("{} --api_key swordfish {filler} {ERROR} {filler} token='swordfish'", "y ".repeat(99));
        let line: Vec<char> = format!("{filler} --api_key swordfish-swordfish {ERROR}").chars().collect();
        let cut: Vec<String> = line.chunks(80).map(String::from_iter).collect();
        for text in [long, cut.join("\n"), textwrap::fill(&String::from_iter(&line), 80)] {
            let shown = quoted(&text);
            assert!(shown.contains("line ") && !shown.contains("sw") && !shown.contains("sh"), "{text}\n{shown}");
        }
    }
}

#[test]
fn every_format_is_masked() {
    for format in ["text", "json", "markdown"] {
        let run = piped(&["--format", format], format!("--wandb_key swordfish {ERROR}"));
        assert!(run.out.contains(&format!("--wandb_key <secret> {ERROR}")), "{}", run.out);
    }
}

#[test]
fn an_exception_after_a_flag_is_not_its_value() {
    let text = format!("python train.py --half {ERROR}");
    assert_eq!(quoted(&text), format!("line 1: {text}"));
    assert!(!quoted(&format!("python train.py --anything Swordfish{ERROR}")).contains("Swordfish"));
}
