//! The thread that owns the session, so that the sockets stay served while it works.

use crate::session::{BuildDir, Session, interrupt::Interrupt, output::Failure};
use std::sync::{Arc, mpsc};
use tokio::sync::{oneshot, watch};

/// rust-analyzer recurses deeply.
pub const STACK_BYTES: usize = 64 << 20;

type Job = Box<dyn FnOnce(&mut Session) + Send>;

#[derive(Clone)]
pub enum State {
    /// With the latest word from a slow set-up step, if there is one.
    Starting(Option<String>),
    Ready,
    Failed(Failure),
}

pub struct Worker {
    jobs: mpsc::Sender<Job>,
    pub state: watch::Receiver<State>,
}

impl Worker {
    pub fn spawn(build_dir: Arc<BuildDir>, interrupt: Arc<Interrupt>) -> std::io::Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job>();
        let (announce, state) = watch::channel(State::Starting(None));
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            let report = |line: &str| drop(announce.send(State::Starting(Some(line.to_owned()))));
            match Session::start(&build_dir, interrupt, &report) {
                Ok(mut session) => {
                    let _ = announce.send(State::Ready);
                    queue.into_iter().for_each(|job| job(&mut session));
                }
                Err(error) => {
                    let mut failure = Failure::new("SetupError", format!("{error:#}"));
                    failure.details.push(
                        "help: `warpbook-kernel doctor` names what is missing; then restart the kernel"
                            .into(),
                    );
                    let _ = announce.send(State::Failed(failure));
                }
            }
        })?;
        Ok(Self { jobs, state })
    }

    /// Runs `job` once the session is up, or gives `None` if it never will be.
    pub async fn call<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Session) -> T + Send + 'static,
    ) -> Option<T> {
        let (reply, answer) = oneshot::channel();
        self.jobs.send(Box::new(move |session| drop(reply.send(job(session))))).ok()?;
        answer.await.ok()
    }
}
