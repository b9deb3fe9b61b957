//! The Jupyter protocol, version 5.3. Sockets answer at once while the session warms up.

mod channels;
mod shell;
mod worker;

pub use worker::STACK_BYTES;

use crate::session::{
    BuildDir,
    interrupt::{self, Interrupt},
};
use anyhow::{Context, Result};
use jupyter_protocol::{ConnectionInfo, JupyterMessageContent};
use jupyter_zmq_client as zmq;
use serde_json::{Value, json};
use std::{
    os::unix::process::parent_id,
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};
use tokio::signal::unix::{SignalKind, signal};

pub fn language_info() -> Value {
    json!({
        "name": "rust",
        "version": env!("CARGO_PKG_RUST_VERSION"),
        "mimetype": "text/rust",
        "file_extension": ".rs",
        "pygments_lexer": "rust",
        "codemirror_mode": "rust",
    })
}

fn kernel_info() -> Value {
    json!({
        "status": "ok",
        "protocol_version": "5.3",
        "implementation": "warpbook",
        "implementation_version": env!("CARGO_PKG_VERSION"),
        "language_info": language_info(),
        "banner": "Rust with warpbook. Begin with `use warpbook::prelude::*;`; `:help` lists commands.",
        "help_links": [],
    })
}

pub fn serve(build_dir: BuildDir, connection_file: &Path) -> Result<()> {
    let read = || -> Result<ConnectionInfo> { Ok(serde_json::from_slice(&std::fs::read(connection_file)?)?) };
    let info =
        read().with_context(|| format!("cannot read the connection file {}", connection_file.display()))?;
    let build_dir = Arc::new(build_dir);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(listen(&info, build_dir.clone()));
    // The worker may be deep in a cell, so it is not waited for.
    interrupt::kill_descendants(std::process::id(), None);
    build_dir.remove();
    result
}

async fn listen(info: &ConnectionInfo, build_dir: Arc<BuildDir>) -> Result<()> {
    let id = uuid::Uuid::new_v4().to_string();
    let iopub = channels::publisher(zmq::create_kernel_iopub_connection(info, &id).await?);
    let (replies, requests) = channels::router(zmq::create_kernel_shell_connection(info, &id).await?);
    let (control, mut orders) = channels::router(zmq::create_kernel_control_connection(info, &id).await?);
    let (prompts, answers) = channels::router(zmq::create_kernel_stdin_connection(info, &id).await?);
    let mut heartbeat = zmq::create_kernel_heartbeat_connection(info).await?;
    tokio::spawn(async move {
        loop {
            if heartbeat.single_heartbeat().await.is_err() {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    });

    let interrupt = Arc::new(Interrupt::default());
    let shell = shell::Shell {
        worker: worker::Worker::spawn(build_dir, interrupt.clone())?,
        replies,
        iopub: iopub.clone(),
        stdin: Arc::new((prompts, Mutex::new(answers))),
        interrupt: interrupt.clone(),
        execution_count: 0,
    };
    let mut shell = tokio::spawn(shell.serve(requests));

    let (mut sigint, mut sigterm) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    // Jupyter sets this variable for a kernel that should not outlive it.
    let parent = std::env::var_os("JPY_PARENT_PID").map(|_| parent_id());
    loop {
        tokio::select! {
            Some(order) = orders.recv() => {
                iopub.status(&order, "busy");
                match &order.content {
                    JupyterMessageContent::InterruptRequest(_) => {
                        interrupt.set(true);
                        control.reply(&order, json!({ "status": "ok" }));
                    }
                    JupyterMessageContent::KernelInfoRequest(_) => control.reply(&order, kernel_info()),
                    JupyterMessageContent::ShutdownRequest(request) => {
                        control.reply(&order, json!({ "status": "ok", "restart": request.restart }));
                        iopub.status(&order, "idle");
                        break;
                    }
                    _ => {}
                }
                iopub.status(&order, "idle");
            }
            _ = sigint.recv() => interrupt.set(true),
            _ = sigterm.recv() => break,
            _ = &mut shell => break,
            () = tokio::time::sleep(Duration::from_secs(1)) => {
                if parent.is_some_and(|parent| parent != parent_id()) {
                    break;
                }
            }
        }
    }
    // Let the last replies leave.
    tokio::time::sleep(Duration::from_millis(50)).await;
    Ok(())
}
