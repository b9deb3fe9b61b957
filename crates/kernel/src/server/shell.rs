//! Requests on the shell socket, answered one at a time.

use super::{
    channels::{Client, Inbox, Outbox},
    worker::{State, Worker},
};
use crate::session::{
    Frontend,
    interrupt::Interrupt,
    output::{Failure, Output},
    syntax,
};
use jupyter_protocol::{ExecuteRequest, JupyterMessage, JupyterMessageContent as Content};
use serde_json::{Value, json};
use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

pub struct Shell {
    pub worker: Worker,
    pub replies: Outbox,
    pub iopub: Outbox,
    pub stdin: Arc<(Outbox, Mutex<Inbox>)>,
    pub interrupt: Arc<Interrupt>,
    pub execution_count: usize,
}

impl Shell {
    /// Returns when asked to shut down.
    pub async fn serve(mut self, mut requests: Inbox) {
        // How many of the waiting requests were sent before the client knew of a failure.
        let mut doomed = 0_usize;
        while let Some(request) = requests.recv().await {
            let aborted = doomed > 0;
            doomed = doomed.saturating_sub(1);
            self.iopub.status(&request, "busy");
            let reply = match &request.content {
                Content::ExecuteRequest(_) if aborted => Some(json!({ "status": "aborted" })),
                Content::ExecuteRequest(cell) => {
                    let reply = self.execute(&request, cell).await;
                    if reply["status"] == "error" && cell.stop_on_error && !cell.silent {
                        doomed = requests.len();
                    }
                    Some(reply)
                }
                other => self.answer(other).await,
            };
            if let Some(reply) = reply {
                self.replies.reply(&request, reply);
            }
            self.iopub.status(&request, "idle");
            if matches!(request.content, Content::ShutdownRequest(_)) {
                return;
            }
        }
    }

    async fn answer(&self, request: &Content) -> Option<Value> {
        Some(match request {
            Content::KernelInfoRequest(_) => super::kernel_info(),
            Content::IsCompleteRequest(request) => match syntax::completeness(&request.code) {
                "incomplete" => json!({ "status": "incomplete", "indent": "    " }),
                status => json!({ "status": status }),
            },
            Content::CompleteRequest(request) => {
                let (code, cursor) =
                    (request.code.clone(), syntax::byte_offset(&request.code, request.cursor_pos));
                let found = self.worker.call(move |session| session.complete(&code, cursor)).await;
                let (matches, range) = found.flatten().unwrap_or((Vec::new(), cursor..cursor));
                let characters =
                    |bytes| request.code.char_indices().take_while(|(at, _)| *at < bytes).count();
                let (start, end) = (characters(range.start), characters(range.end));
                json!({ "status": "ok", "matches": matches, "cursor_start": start, "cursor_end": end, "metadata": {} })
            }
            Content::InspectRequest(request) => {
                let (code, cursor) =
                    (request.code.clone(), syntax::byte_offset(&request.code, request.cursor_pos));
                let data = self.worker.call(move |session| session.inspect(&code, cursor)).await.flatten();
                json!({ "status": "ok", "found": data.is_some(), "data": data.unwrap_or_default(), "metadata": {} })
            }
            Content::HistoryRequest(_) => json!({ "status": "ok", "history": [] }),
            Content::CommInfoRequest(_) => json!({ "status": "ok", "comms": {} }),
            Content::ShutdownRequest(request) => json!({ "status": "ok", "restart": request.restart }),
            _ => return None,
        })
    }

    async fn execute(&mut self, request: &JupyterMessage, cell: &ExecuteRequest) -> Value {
        self.interrupt.set(false);
        self.execution_count += usize::from(cell.store_history && !cell.silent);
        let client = Arc::new(Client {
            request: request.clone(),
            execution_count: self.execution_count,
            silent: cell.silent,
            iopub: self.iopub.clone(),
            stdin: cell.allow_stdin.then(|| self.stdin.clone()),
            interrupt: self.interrupt.clone(),
        });
        client
            .publish("execute_input", json!({ "code": cell.code, "execution_count": self.execution_count }));

        let mut reply = match self.evaluate(cell.code.clone(), client.clone()).await {
            Ok(()) => json!({ "status": "ok", "payload": [], "user_expressions": {} }),
            Err(failure) => {
                let mut error = failure.to_json();
                client.publish("error", error.clone());
                error["status"] = "error".into();
                error
            }
        };
        reply["execution_count"] = self.execution_count.into();
        reply
    }

    async fn evaluate(&self, code: String, client: Arc<Client>) -> Result<(), Failure> {
        if code.trim().is_empty() {
            return Ok(());
        }
        self.wait_until_ready(&client).await?;
        let result = self.worker.call(move |session| session.execute(&code, &*client)).await;
        result.unwrap_or_else(|| Err(Failure::new("Crash", "the session has ended; restart the kernel")))
    }

    /// Shows slow set-up steps in the waiting cell, and clears them when the wait is over.
    async fn wait_until_ready(&self, client: &Client) -> Result<(), Failure> {
        let mut shown = None;
        loop {
            let state = self.worker.state.borrow().clone();
            match state {
                State::Ready => break,
                State::Failed(failure) => return Err(failure),
                State::Starting(_) if self.interrupt.is_requested() => return Err(Failure::interrupted()),
                State::Starting(_) if self.worker.state.has_changed().is_err() => break,
                State::Starting(Some(line)) if shown.as_ref() != Some(&line) => {
                    client.show(Output::Stderr(format!("{line}\n")));
                    shown = Some(line);
                }
                State::Starting(_) => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
        if shown.is_some() {
            client.publish("clear_output", json!({ "wait": false }));
        }
        Ok(())
    }
}
