//! One notebook's state: evcxr with the library attached.
//!
//! evcxr compiles each cell and sends it to the [`runtime`] process, whose output comes back through
//! the [`relay`].

mod build_dir;
mod diagnostics;
pub mod interrupt;
pub mod output;
pub mod relay;
pub mod runtime;
pub mod syntax;

pub use build_dir::BuildDir;

use crate::setup::{self, Report, library::Library, toolchain};
use anyhow::{Result, anyhow};
use evcxr::{CommandContext, EvalCallbacks, EvalContext, EvalContextOutputs, EvalOutputs};
use interrupt::Interrupt;
use output::{Bundle, Event, Failure, Output};
use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

/// Indexes the library and turns on `?`, which would each otherwise slow the first real cell.
const WARM_UP: &str = "let warm_up = warpbook::Table::default().select(&[])?; drop(warm_up);";
const POLL: Duration = Duration::from_millis(5);

/// Whoever is watching a cell run.
pub trait Frontend: Sync {
    fn show(&self, output: Output);

    /// A line from the user, or `None` if there is nobody to ask.
    fn input(&self, _prompt: &str, _password: bool) -> Option<String> {
        None
    }
}

struct Nobody;

impl Frontend for Nobody {
    fn show(&self, _: Output) {}
}

pub struct Session {
    context: CommandContext,
    channels: EvalContextOutputs,
    interrupt: Arc<Interrupt>,
    library: Library,
    /// Whether the user has told evcxr how to show values.
    custom_format: bool,
    /// The variables that the last cell copied. Any other copy is of an older value.
    backed_up: Vec<String>,
}

/// How one evaluation ended: evcxr's own verdict, and a panic or failed `?` that it calls success.
type Evaluation = (Result<EvalOutputs, evcxr::Error>, Option<Failure>);

impl Session {
    pub fn start(build_dir: &BuildDir, interrupt: Arc<Interrupt>, report: Report) -> Result<Self> {
        let library = setup::prepare(report)?;
        build_dir.configure(&library)?;
        let mut relay = toolchain::user_command(std::env::current_exe()?);
        let listening = build_dir.listening_flag();
        let _ = std::fs::remove_file(&listening);
        relay.arg("relay").arg(library.shared_object()).arg(&listening);
        let (context, channels) = EvalContext::with_subprocess_command(relay)?;
        crate::files::write(&listening, "")?;
        build_dir.fill_std(&library)?;
        let context = CommandContext::with_eval_context(context);
        // Nothing can interrupt the warm-up: a request made meanwhile is for a waiting cell.
        let mut session = Self {
            context,
            channels,
            interrupt: Arc::default(),
            library,
            custom_format: false,
            backed_up: Vec::new(),
        };

        session
            .run(":opt 0\n:allow_static_linking 1", &Nobody)
            .and_then(|()| session.attach_library())
            .map_err(|failure| anyhow!("the library could not be loaded: {failure}"))?;
        session.interrupt = interrupt;
        Ok(session)
    }

    fn attach_library(&mut self) -> Result<(), Failure> {
        self.run(&format!(":dep warpbook = {}\n{WARM_UP}", self.library.dependency()), &Nobody)
    }

    /// `commands` with each `:extra NAME…` built, and replaced by its dependency.
    fn resolve_extras(&self, commands: &str) -> Result<String, Failure> {
        let mut resolved = String::new();
        for line in commands.lines() {
            let mut words = line.split_whitespace().take_while(|word| !word.starts_with("//"));
            if words.next() != Some(":extra") {
                resolved += &format!("{line}\n");
                continue;
            }
            for name in [words.next().unwrap_or_default()].into_iter().chain(words) {
                let dependency = setup::extra::dependency(name, &self.library, &setup::to_terminal);
                resolved +=
                    &(dependency.map_err(|error| Failure::new("SetupError", format!("{error:#}")))? + "\n");
            }
        }
        Ok(resolved)
    }

    /// Runs a cell. All its output has reached `frontend` when this returns.
    pub fn execute(&mut self, cell: &str, frontend: &dyn Frontend) -> Result<(), Failure> {
        let (commands, code) = syntax::split_commands(cell);
        let blank_lines = "\n".repeat(commands.lines().count());
        let commands = &self.resolve_extras(commands)?;
        let names: Vec<_> = commands.lines().filter_map(|line| line.split_whitespace().next()).collect();
        if names.iter().any(|name| !name.starts_with("//")) {
            self.run(commands, frontend)?;
            self.custom_format |= names.contains(&":fmt") || names.contains(&":types");
            // This forgets dependencies too.
            if names.contains(&":clear") {
                self.attach_library()?;
            }
        }
        // Blank lines keep the line numbers in errors right.
        let cell = &(blank_lines + code);

        let before = self.variables();
        let Err(mut failure) = self.run(cell, frontend) else { return Ok(()) };
        if matches!(failure.name.as_str(), "Panic" | "Error") {
            let (after, backed_up) = (self.variables(), std::mem::take(&mut self.backed_up));
            let mut lost = Vec::new();
            for (name, kind) in before.iter().filter(|(name, _)| !after.contains_key(*name)) {
                let restore = format!("let mut {name}: {kind} = warpbook::__cell::restore({name:?})?;");
                if !backed_up.contains(name) || self.run(&restore, &Nobody).is_err() {
                    lost.push(format!("`{name}`"));
                }
            }
            if !lost.is_empty() {
                let lost = lost.join(", ");
                failure
                    .details
                    .push(format!("note: the cell had moved or replaced {lost}; define them again"));
            }
        }
        Err(failure)
    }

    fn variables(&self) -> BTreeMap<String, String> {
        self.context.variables_and_types().map(|(name, kind)| (name.into(), kind.into())).collect()
    }

    /// The cell with two of evcxr's habits worked around.
    fn rewrite(&mut self, code: &str) -> String {
        // It forgets a variable that a failing cell redefines, so copy those first.
        let variables = self.variables();
        self.backed_up = syntax::bound_names(code);
        self.backed_up.retain(|name| variables.contains_key(name));
        let mut backups: String =
            self.backed_up.iter().map(|name| format!("(&Variable(&{name})).back_up({name:?});")).collect();
        if !backups.is_empty() {
            let imports = "use warpbook::__cell::{Cloneable as _, NotCloneable as _, Variable};";
            backups = format!("{{ {imports} warpbook::__cell::clear(); {backups} }};");
        }
        // It shows a last expression as plain text if that moves a variable, as `chart.log_x()`
        // does, and compiles twice if it has no rich form.
        match syntax::split_last_expression(code).filter(|_| !self.custom_format) {
            Some((before, last)) => {
                format!("{backups}{before}{{ use warpbook::__cell::Plain as _; ({last}).evcxr_display(); }};")
            }
            None => backups + code,
        }
    }

    fn run(&mut self, cell: &str, frontend: &dyn Frontend) -> Result<(), Failure> {
        let rewritten = self.rewrite(cell);
        let mut evaluation = self.evaluate(&rewritten, frontend);
        // The rewriting may be at fault, and errors should point into what the user wrote.
        if rewritten != cell
            && matches!(evaluation.0, Err(evcxr::Error::CompilationErrors(_)))
            && !self.interrupt.is_requested()
        {
            self.backed_up.clear();
            evaluation = self.evaluate(cell, frontend);
        }

        match evaluation {
            (Ok(_), Some(failure)) => Err(failure),
            (Ok(outputs), None) => {
                show_command_output(outputs, frontend);
                Ok(())
            }
            (Err(evcxr::Error::SubprocessTerminated(status)), _) => {
                let mut failure = match self.interrupt.is_requested() {
                    true => Failure::interrupted(),
                    false => Failure::new("Crash", status),
                };
                failure.details.push("note: variables were lost; functions, types and imports remain".into());
                Err(failure)
            }
            (Err(_), _) if self.interrupt.is_requested() => Err(Failure::interrupted()),
            (Err(evcxr::Error::CompilationErrors(errors)), _) => Err(diagnostics::describe(&errors, cell)),
            (Err(error), _) => Err(Failure::new("CompileError", error.to_string())),
        }
    }

    /// Evaluates `code` while a second thread forwards its output and acts on an interrupt.
    fn evaluate(&mut self, code: &str, frontend: &dyn Frontend) -> Evaluation {
        let Self { context, channels, interrupt, .. } = self;
        let relay = context.process_handle().lock().map(|child| child.id()).ok();
        let finished = AtomicBool::new(false);
        let watch = || {
            let (mut started, mut failure) = (false, None);
            loop {
                let last_round = finished.load(Ordering::SeqCst);
                while let Ok(line) = channels.stderr.try_recv() {
                    frontend.show(Output::Stderr(line + "\n"));
                }
                let line = if last_round {
                    channels.stdout.try_recv().ok()
                } else {
                    channels.stdout.recv_timeout(POLL).ok()
                };
                match line.map(|line| serde_json::from_str(&line)) {
                    Some(Ok(Event::Started)) => started = true,
                    Some(Ok(Event::Output(output))) => frontend.show(output),
                    Some(Ok(Event::Failed(cause))) => failure = Some(cause),
                    None if last_round => return failure,
                    _ => {}
                }
                // Until the cell starts, only the compiler need die, and variables survive.
                match relay.filter(|_| interrupt.is_requested() && !last_round) {
                    Some(relay) if started => interrupt::kill_descendants(relay, None),
                    Some(relay) => interrupt::kill_descendants(std::process::id(), Some(relay)),
                    None => {}
                }
            }
        };
        thread::scope(|scope| {
            let watcher = scope.spawn(watch);
            let mut callbacks = EvalCallbacks {
                input_reader: &|request| {
                    // Let what was printed before the prompt appear before it.
                    while !channels.stdout.is_empty() {
                        thread::sleep(POLL);
                    }
                    let prompt = request.prompt.replace(relay::PROMPT_COLON, ":");
                    frontend.input(&prompt, request.is_password).unwrap_or_default().replace('\n', " ")
                },
            };
            let result = guard(|| context.execute_with_callbacks(code, &mut callbacks));
            finished.store(true, Ordering::SeqCst);
            let result = result.unwrap_or_else(|| {
                Err("the analyser crashed on this cell; try wording it differently".into())
            });
            (result, watcher.join().unwrap_or_default())
        })
    }

    /// Completions at byte `cursor`, and the byte range that they replace.
    pub fn complete(&mut self, code: &str, cursor: usize) -> Option<(Vec<String>, std::ops::Range<usize>)> {
        let found = guard(|| self.context.completions(code, cursor))?.ok()?;
        let mut matches: Vec<_> = found.completions.into_iter().map(|completion| completion.code).collect();
        matches.sort();
        matches.dedup();
        Some((matches, found.start_offset..found.end_offset))
    }

    /// The type and documentation of the name at byte `cursor`.
    pub fn inspect(&mut self, code: &str, cursor: usize) -> Option<Bundle> {
        let expression = syntax::expression_at(code, cursor).replace('\n', " ");
        // evcxr finds a method only when it is followed by a parenthesis.
        [format!("{expression}("), expression].into_iter().find_map(|query| {
            let outputs = guard(|| self.context.execute(&format!(":doc {query}")))?.ok()?;
            let text = outputs.get("text/plain").filter(|text| !text.starts_with("No documentation"))?;
            Some(Bundle::from_iter([("text/plain".to_owned(), text.into())]))
        })
    }
}

/// rust-analyzer panics on some half-typed code, which must not take the notebook with it.
fn guard<T>(work: impl FnOnce() -> T) -> Option<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).ok()
}

fn show_command_output(outputs: EvalOutputs, frontend: &dyn Frontend) {
    let content = outputs.content_by_mime_type.into_iter();
    let data: Bundle = content.map(|(mime, text)| (mime, text.into())).collect();
    if !data.is_empty() {
        frontend.show(Output::Display { data, metadata: Bundle::new(), id: None });
    }
    if let Some(time) = outputs.timing {
        frontend.show(Output::Stderr(format!("Took {} ms\n", time.as_millis())));
    }
}
