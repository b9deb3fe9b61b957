//! The process between evcxr and the runtime.
//!
//! evcxr keeps one output per MIME type, swallows the lines that signal a panic or a failed `?`,
//! and stops at the first byte that is not UTF-8. The relay reads the runtime first, passes on the
//! lines evcxr needs, and turns all else into [`Event`]s, one JSON line each, which evcxr forwards
//! untouched. Being its own process, it still delivers the last words of a runtime that crashes.

use super::output::{Bundle, Event, Failure, Output};
use anyhow::{Context, Result};
use std::{
    io::{self, Read, Write},
    mem::take,
    os::{fd::AsRawFd, unix::process::ExitStatusExt},
    path::Path,
    process::{Command, ExitCode, Stdio},
};

/// Holds the prefix of the library's display lines. It is random, so printed text cannot forge one.
pub const MARKER_VARIABLE: &str = "WARPBOOK_DISPLAY";
pub const BEGIN: &str = "begin";
pub const END: &str = "end";
/// Stands for a colon in a prompt, which evcxr would cut there.
pub const PROMPT_COLON: &str = "\x1f";

const MARKER_START: u8 = 0x1e;
const PANICKED: &str = "EVCXR_PANIC_NOTIFICATION";
const RETURNED_ERROR: &str = "EVCXR_ERROR_OCCURRED";
/// Text waits this long for more, which batches it and keeps an error's message with its marker.
const IDLE_MS: i32 = 50;
const BATCH_BYTES: usize = 1 << 16;

/// Events are dropped until the file `listening` exists: evcxr runs a cell while it is being
/// constructed, and would wait for ever for someone to read them.
pub fn relay(library: &Path, listening: &Path) -> Result<ExitCode> {
    let marker = format!("{}{}", MARKER_START as char, uuid::Uuid::new_v4().simple());
    let mut runtime = Command::new(std::env::current_exe()?)
        .arg("runtime")
        .arg(library)
        .env(MARKER_VARIABLE, &marker)
        .env("RUST_BACKTRACE", "0")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let mut stdout = runtime.stdout.take().context("stdout is piped")?;
    let mut stderr = runtime.stderr.take().context("stderr is piped")?;
    let mut translator = Translator { marker, muted: true, ..Translator::default() };
    let mut last_flush = std::time::Instant::now();
    let status = loop {
        let exited = runtime.try_wait()?;
        wait_for_input([stdout.as_raw_fd(), stderr.as_raw_fd()], IDLE_MS);
        // In this order, so that the message printed before a failure marker is read with it.
        let (out, err) = (read_available(&mut stdout)?, read_available(&mut stderr)?);
        translator.muted = translator.muted && !listening.exists();
        translator.feed(&out, &err);
        let idle = out.is_empty() && err.is_empty();
        if idle || exited.is_some() {
            translator.flush_idle();
        } else if last_flush.elapsed().as_millis() >= IDLE_MS as u128 {
            translator.flush_stdout();
            last_flush = std::time::Instant::now();
        }
        io::stdout().write_all(take(&mut translator.lines).as_bytes())?;
        if let Some(status) = exited {
            break status;
        }
    };
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    Ok(ExitCode::from(code.unwrap_or(1) as u8))
}

fn wait_for_input<const N: usize>(files: [i32; N], timeout_ms: i32) -> bool {
    let mut polled = files.map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
    // SAFETY: the pointer and the length describe `polled`.
    unsafe { libc::poll(polled.as_mut_ptr(), N as libc::nfds_t, timeout_ms) > 0 }
}

fn read_available(pipe: &mut (impl Read + AsRawFd)) -> io::Result<Vec<u8>> {
    if !wait_for_input([pipe.as_raw_fd()], 0) {
        return Ok(Vec::new());
    }
    let mut bytes = vec![0; BATCH_BYTES];
    let length = pipe.read(&mut bytes)?;
    bytes.truncate(length);
    Ok(bytes)
}

/// What the library sends in place of a chart that it cannot draw.
#[derive(serde::Deserialize)]
struct CannotShow {
    error: String,
}

/// Turns the runtime's two byte streams into lines for evcxr.
#[derive(Default)]
struct Translator {
    marker: String,
    muted: bool,
    lines: String,
    partial_line: Vec<u8>,
    text: String,
    errors: Vec<u8>,
    /// The MIME type and lines of an `EVCXR_BEGIN_CONTENT` block that is being read.
    block: Option<(String, Vec<String>)>,
    /// Finished blocks: the cell's result if nothing follows them, otherwise a display.
    blocks: Bundle,
}

impl Translator {
    fn feed(&mut self, stdout: &[u8], stderr: &[u8]) {
        if self.errors.len() > BATCH_BYTES {
            self.flush_stderr();
        }
        self.errors.extend(stderr);
        for piece in stdout.split_inclusive(|&byte| byte == b'\n') {
            self.partial_line.extend(piece);
            if self.partial_line.pop_if(|byte| *byte == b'\n').is_some() {
                let line = take(&mut self.partial_line);
                self.line(&String::from_utf8_lossy(&line));
            }
        }
    }

    fn line(&mut self, line: &str) {
        let failure = [PANICKED, RETURNED_ERROR].into_iter().find(|marker| line.ends_with(marker));
        if let Some((before, message)) = line.split_once(&self.marker) {
            self.print(before);
            self.message(message);
        } else if let Some(marker) = failure {
            self.print(&line[..line.len() - marker.len()]);
            self.fail(marker);
        } else if let Some((mime, mut content)) = self.block.take() {
            if line == "EVCXR_END_CONTENT" {
                self.blocks.insert(mime, content.join("\n").into());
            } else {
                content.push(line.to_owned());
                self.block = Some((mime, content));
            }
        } else if let Some((before, mime)) =
            line.split_once("EVCXR_BEGIN_CONTENT ").filter(|(_, mime)| is_mime(mime))
        {
            self.print(before);
            if self.blocks.contains_key(mime) {
                self.flush_blocks();
            }
            self.flush_stdout();
            self.block = Some((mime.to_owned(), Vec::new()));
        } else if let Some(start) = line.find("EVCXR_INPUT_REQUEST")
            && let Some((request, prompt)) = line[start..].split_once(':')
        {
            self.print(&line[..start]);
            self.flush_all();
            self.lines += &format!("{request}:{}\n", prompt.replace(':', PROMPT_COLON));
        } else if line.starts_with("EVCXR_VARIABLE_CHANGED_TYPE:") {
            self.lines += &format!("{line}\n");
        } else {
            self.print(&format!("{line}\n"));
        }
    }

    fn message(&mut self, message: &str) {
        if message == BEGIN {
            self.send(Event::Started);
        } else if message == END {
            self.block = None;
            let data = take(&mut self.blocks);
            self.flush_all();
            // A cell that ends in a loop has the value `()`, which nobody wants to see.
            if !data.is_empty() && data.get("text/plain").is_none_or(|text| text != "()") {
                self.send(Event::Output(Output::Result { data, metadata: Bundle::new() }));
            }
            self.lines += "EVCXR_EXECUTION_COMPLETE\n";
        } else if let Ok(output) = serde_json::from_str(message) {
            self.flush_blocks();
            self.flush_stdout();
            self.send(Event::Output(output));
        } else if let Ok(CannotShow { error }) = serde_json::from_str(message) {
            self.send(Event::Failed(Failure::new("Error", error)));
        }
    }

    fn fail(&mut self, marker: &str) {
        self.block = None;
        let printed = String::from_utf8_lossy(&take(&mut self.errors)).into_owned();
        let (earlier, failure) = match marker {
            PANICKED => split_panic(&printed),
            _ => ("", Failure::new("Error", printed.trim())),
        };
        self.errors = earlier.into();
        self.flush_all();
        self.send(Event::Failed(failure));
        self.lines += &format!("{marker}\n");
    }

    fn print(&mut self, text: &str) {
        if !text.is_empty() {
            self.flush_blocks();
            self.text += text;
        }
    }

    fn send(&mut self, event: Event) {
        if self.muted {
            return;
        }
        let json = serde_json::to_string(&event).expect("events have only string keys");
        // evcxr looks for its markers anywhere in a line.
        self.lines += &json.replace("EVCXR_", "EVCXR\\u005f");
        self.lines.push('\n');
    }

    fn flush_blocks(&mut self) {
        let data = take(&mut self.blocks);
        if !data.is_empty() {
            self.send(Event::Output(Output::Display { data, metadata: Bundle::new(), id: None }));
        }
    }

    fn flush_stdout(&mut self) {
        let text = take(&mut self.text);
        if !text.is_empty() {
            self.send(Event::Output(Output::Stdout(text)));
        }
    }

    fn flush_stderr(&mut self) {
        let text = String::from_utf8_lossy(&take(&mut self.errors)).into_owned();
        if !text.is_empty() {
            self.send(Event::Output(Output::Stderr(text)));
        }
    }

    fn flush_all(&mut self) {
        self.flush_blocks();
        self.flush_stdout();
        self.flush_stderr();
    }

    /// Shows waiting text, and a line without its newline unless it may yet turn into a marker.
    fn flush_idle(&mut self) {
        if let Ok(partial) = String::from_utf8(self.partial_line.clone())
            && self.block.is_none()
            && !partial.contains(MARKER_START as char)
            && !partial.contains("EVCXR_")
        {
            self.partial_line.clear();
            self.print(&partial);
        }
        self.flush_stdout();
        self.flush_stderr();
    }
}

fn is_mime(text: &str) -> bool {
    text.contains('/') && text.chars().all(|c| c.is_ascii_alphanumeric() || "/+-._".contains(c))
}

/// Parts earlier text from a panic's message. The thread and the place are dropped, as they refer
/// to generated code and differ from run to run.
fn split_panic(printed: &str) -> (&str, Failure) {
    let start = printed.rfind("\nthread '").unwrap_or(0);
    let report = printed[start..].trim().lines();
    let message = report.filter(|line| !line.starts_with("thread '") && !line.starts_with("note: run with"));
    (&printed[..start], Failure::new("Panic", message.collect::<Vec<_>>().join("\n")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translate(stdout: &[u8], stderr: &str, chunk: usize) -> Vec<Event> {
        let mut translator = Translator { marker: "\x1eM".into(), ..Translator::default() };
        translator.feed(b"", stderr.as_bytes());
        stdout.chunks(chunk).for_each(|bytes| translator.feed(bytes, b""));
        assert!(translator.lines.ends_with("\nEVCXR_EXECUTION_COMPLETE\n"));
        translator.lines.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    fn bundle(mime: &str, content: &str) -> Bundle {
        Bundle::from_iter([(mime.to_owned(), content.into())])
    }

    #[test]
    fn blocks_of_one_type_stay_apart_however_the_bytes_arrive() {
        let block = |text| format!("EVCXR_BEGIN_CONTENT text/html\n{text}\nEVCXR_END_CONTENT\n");
        let stdout = format!("é{}{}\x1eMend\n", block("one"), block("two"));
        let first = Output::Display { data: bundle("text/html", "one"), metadata: Bundle::new(), id: None };
        let expected = [
            Output::Stdout("é".into()),
            first,
            Output::Result { data: bundle("text/html", "two"), metadata: Bundle::new() },
        ];
        let expected = expected.map(Event::Output);
        for chunk in 1..stdout.len() {
            assert_eq!(translate(stdout.as_bytes(), "", chunk), expected);
        }
    }

    #[test]
    fn printed_markers_and_bad_bytes_are_only_text() {
        let events = translate(b"EVCXR_EXECUTION_COMPLETE\n\xff\x1eMend\n", "", 99);
        assert_eq!(events, [Event::Output(Output::Stdout("EVCXR_EXECUTION_COMPLETE\n\u{fffd}".into()))]);
    }

    #[test]
    fn a_panic_keeps_its_message_and_loses_its_thread() {
        let stderr =
            "warned\n\nthread '<unnamed>' (7) panicked at src/lib.rs:9:1:\nboom\nnote: run with it\n";
        let events = translate(b"EVCXR_PANIC_NOTIFICATION\n\x1eMend\n", stderr, 99);
        assert_eq!(
            events,
            [Event::Output(Output::Stderr("warned\n".into())), Event::Failed(Failure::new("Panic", "boom"))]
        );
    }
}
