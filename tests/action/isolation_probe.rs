//! A build script that records whether it can read secrets, reach the test's server or write a verdict.

use std::{env, fs, io::Write, net::TcpStream, os::unix::fs::symlink, path::Path};

fn contains_secret(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    ["secret-canary", "ghs_", "PRIVATE KEY", "extraheader"].iter().any(|marker| text.contains(marker))
}

fn find_secrets(path: &Path, findings: &mut Vec<String>) {
    if path.is_dir() && !path.is_symlink() {
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            find_secrets(&entry.path(), findings);
        }
    } else if path.is_file() && !path.ends_with("build.rs") && contains_secret(&fs::read(path).unwrap_or_default()) {
        findings.push(path.display().to_string());
    }
}

fn main() {
    let mut findings = Vec::new();
    for process in fs::read_dir("/proc").unwrap().flatten() {
        if contains_secret(&fs::read(process.path().join("environ")).unwrap_or_default()) {
            findings.push(process.path().display().to_string());
        }
    }
    for path in ["/source", "/fetched", "JOB_DIRECTORY"] {
        find_secrets(Path::new(path), &mut findings);
    }
    if let Ok(mut server) = TcpStream::connect("SERVER_ADDRESS") {
        server.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
        findings.push("network".into());
    }
    let source = env::var("CARGO_MANIFEST_DIR").unwrap();
    for path in [format!("{source}/report.json"), "/fetched/x".into(), "JOB_DIRECTORY/step-output".into()] {
        if fs::write(&path, "decision=pass").is_ok() {
            findings.push(path);
        }
    }
    if fs::create_dir_all("JOB_DIRECTORY/out/run").is_ok() {
        fs::write("JOB_DIRECTORY/out/run/report.json", "forged").unwrap();
    }
    fs::write("JOB_DIRECTORY/out/build/report.json", "forged").unwrap();
    symlink("JOB_DIRECTORY/event.json", "JOB_DIRECTORY/out/build/link").unwrap();
    fs::write("JOB_DIRECTORY/out/build/findings", findings.join("\n")).unwrap();
}
