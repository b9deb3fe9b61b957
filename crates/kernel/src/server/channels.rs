//! The kernel's sockets as queues, usable from the session's thread as well as from tasks.

use crate::session::{Frontend, interrupt::Interrupt, output::Output};
use jupyter_protocol::{JupyterMessage, JupyterMessageContent, UnknownMessage};
use jupyter_zmq_client::{KernelIoPubConnection, KernelShellConnection};
use serde_json::{Value, json};
use std::{
    sync::{Arc, Mutex},
    time::Duration,
};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, error::TryRecvError, unbounded_channel};

pub type Inbox = UnboundedReceiver<JupyterMessage>;

#[derive(Clone)]
pub struct Outbox(UnboundedSender<JupyterMessage>);

impl Outbox {
    /// Sends a message of type `kind` in answer to `parent`.
    pub fn send(&self, parent: &JupyterMessage, kind: &str, content: Value) {
        let content =
            JupyterMessageContent::UnknownMessage(UnknownMessage { msg_type: kind.into(), content });
        let _ = self.0.send(JupyterMessage::new(content, Some(parent)));
    }

    pub fn status(&self, parent: &JupyterMessage, state: &str) {
        self.send(parent, "status", json!({ "execution_state": state }));
    }

    pub fn reply(&self, request: &JupyterMessage, content: Value) {
        self.send(request, &request.header.msg_type.replace("_request", "_reply"), content);
    }
}

/// Serves the shell, control or stdin socket. A message with a bad signature is dropped.
pub fn router(connection: KernelShellConnection) -> (Outbox, Inbox) {
    let (mut writer, mut reader) = connection.split();
    let (outbox, mut outgoing) = unbounded_channel();
    let (incoming, inbox) = unbounded_channel();
    tokio::spawn(async move {
        while let Some(message) = outgoing.recv().await {
            // The client may have gone.
            let _ = writer.send(message).await;
        }
    });
    tokio::spawn(async move {
        loop {
            match reader.read().await {
                Ok(message) => drop(incoming.send(message)),
                Err(error) => {
                    eprintln!("warpbook: dropped a message: {error}");
                    tokio::time::sleep(Duration::from_millis(10)).await;
                }
            }
        }
    });
    (Outbox(outbox), inbox)
}

pub fn publisher(mut connection: KernelIoPubConnection) -> Outbox {
    let (outbox, mut outgoing) = unbounded_channel();
    tokio::spawn(async move {
        while let Some(message) = outgoing.recv().await {
            if let Err(error) = connection.send(message).await {
                eprintln!("warpbook: could not publish: {error}");
            }
        }
    });
    Outbox(outbox)
}

/// The Jupyter client, for the length of one cell.
pub struct Client {
    pub request: JupyterMessage,
    pub execution_count: usize,
    pub silent: bool,
    pub iopub: Outbox,
    /// Absent when the client takes no input requests.
    pub stdin: Option<Arc<(Outbox, Mutex<Inbox>)>>,
    pub interrupt: Arc<Interrupt>,
}

impl Client {
    pub fn publish(&self, kind: &str, content: Value) {
        if !self.silent {
            self.iopub.send(&self.request, kind, content);
        }
    }
}

impl Frontend for Client {
    fn show(&self, output: Output) {
        let transient = |id: Option<String>| id.map_or(json!({}), |id| json!({ "display_id": id }));
        let (kind, content) = match output {
            Output::Stdout(text) => ("stream", json!({ "name": "stdout", "text": text })),
            Output::Stderr(text) => ("stream", json!({ "name": "stderr", "text": text })),
            Output::Display { data, metadata, id } => {
                ("display_data", json!({ "data": data, "metadata": metadata, "transient": transient(id) }))
            }
            Output::Update { data, id } => (
                "update_display_data",
                json!({ "data": data, "metadata": {}, "transient": transient(Some(id)) }),
            ),
            Output::Result { data, metadata } => (
                "execute_result",
                json!({ "data": data, "metadata": metadata, "execution_count": self.execution_count }),
            ),
        };
        self.publish(kind, content);
    }

    fn input(&self, prompt: &str, password: bool) -> Option<String> {
        let (outbox, inbox) = self.stdin.as_deref()?;
        let mut inbox = inbox.lock().ok()?;
        // Late answers to a prompt that was interrupted.
        while inbox.try_recv().is_ok() {}
        outbox.send(&self.request, "input_request", json!({ "prompt": prompt, "password": password }));
        while !self.interrupt.is_requested() {
            match inbox.try_recv().map(|message| message.content) {
                Ok(JupyterMessageContent::InputReply(reply)) => return Some(reply.value),
                Err(TryRecvError::Disconnected) => return None,
                _ => std::thread::sleep(Duration::from_millis(10)),
            }
        }
        // Give the interrupt time to land, or the cell would run on with an empty answer.
        std::thread::sleep(Duration::from_millis(200));
        None
    }
}
