//! Compiles a crate with timers, and without them in any file that they break.

use std::fs;
use std::path::Path;
use std::process::{ExitStatus, Stdio};

use anyhow::{Context, Result};

use super::diagnostics::{CompilerError, Outcome};
use super::link::Link;
use super::overlay::{OVERLAY, Overlay};
use super::{Unit, say};
use crate::build::{Functions, Record, Request};
use crate::paths::digest;
use crate::plan;
use crate::program::Program;
use crate::project::Project;
use crate::rewrite::{self, EDIT_CRATE, RUNTIME_CRATE, redirect_includes, rewrite};
use crate::workspace::Workspace;

struct Compilation<'a> {
    unit: &'a Unit<'a>,
    scratch: &'a Path,
    project: Project,
    link: Link<'a>,
    context: rewrite::Context<'a>,
    /// Whether the crate had to be built without any timers.
    is_plain: bool,
}

/// `workspace` has the unit's package and target at these indices. It also returns the functions
/// that were compiled.
pub fn compile(
    unit: &Unit,
    workspace: Workspace,
    target: (usize, usize),
    scratch: &Path,
) -> Result<(ExitStatus, Functions)> {
    let mut link = Link::new(unit.request, &unit.plain)?;
    let (project, has_async) = read(unit, workspace, target)?;
    let has_namesake = unit.request.has_namesake(&unit.package);
    let label = &if has_namesake { format!(" [{}]", unit.version) } else { String::new() };
    let is_for_library = unit.request.is_for_library;
    let context =
        rewrite::Context { is_for_library, has_async, has_rayon: link.add_rayon(), label };
    let mut compilation = Compilation { unit, scratch, project, link, context, is_plain: false };
    let status = compilation.run()?;
    if !status.success() || compilation.is_plain {
        return Ok((status, Functions::new()));
    }
    let project = &compilation.project;
    project.failures.write(&project.workspace.output, &project.program.files)?;
    project.notes_on_files().iter().for_each(|note| say(note));
    Ok((status, Record::functions(project, unit.plain.is_test())))
}

/// Reads the crate as it is now, after its build script has run, and decides what to time. It also
/// returns whether the workspace has an `async fn`.
fn read(
    unit: &Unit,
    workspace: Workspace,
    (package, target): (usize, usize),
) -> Result<(Project, bool)> {
    let analysis = unit.request.analysis()?;
    let mut program = Program::read_crate(&workspace, package, target)?;
    for file in &mut program.files {
        if let Some(known) = analysis.files.get(&file.place.path) {
            file.place.module.clone_from(&known.module);
        }
    }
    let has_async = analysis.has_async || program.has_async();
    let alone = plan::find_tiny(&program);
    let tiny = program.by_file(&alone).flat_map(|(file, alone)| {
        let known = analysis.files.get(&file.place.path).filter(|it| it.text == digest(&file.text));
        known.map_or(alone, |known| &known.tiny)
    });
    let (tiny, Request { options, refinement, .. }) = (tiny.copied().collect(), unit.request);
    let project = Project::new(workspace, options, program, refinement.clone(), tiny)?;
    Ok((project, has_async))
}

impl Compilation<'_> {
    /// Compiles the crate. Whatever happens, the user sees only the diagnostics of the original
    /// source.
    fn run(&mut self) -> Result<ExitStatus> {
        let mut outcome = self.compile_with_timers(false)?;
        // If the compiler was killed, the failure is not due to the timers.
        if outcome.status.success() && !outcome.points_at_source()
            || outcome.status.code().is_none()
        {
            outcome.show();
            return Ok(outcome.status);
        }
        let original = self.check_original()?;
        if original.has_two_panic_handlers() && self.forbid_runtime()? {
            return Ok(original.status);
        }
        if !original.status.success() {
            let shown = if outcome.status.success() { outcome } else { original };
            shown.show();
            return Ok(shown.status);
        }
        let mut has_lints = true;
        while !outcome.status.success() {
            let errors = outcome.errors();
            let is_only_lints = has_lints && errors.is_empty();
            if !self.blame(&errors) && !is_only_lints {
                return self.compile_as_it_is(&errors);
            }
            has_lints = false;
            outcome = self.compile_with_timers(true)?;
        }
        original.show();
        Ok(outcome.status)
    }

    /// Has the next build leave the runtime out of all that this crate uses. It returns false for
    /// a package that the workspace does not list.
    fn forbid_runtime(&self) -> Result<bool> {
        let request = self.unit.request;
        let Some(package) = request.workspace.package_at(&self.unit.folder) else {
            return Ok(false);
        };
        let used = request.workspace.visible_from(package).into_iter();
        request.forbid_runtime(used.map(|index| request.workspace.packages[index].name.clone()))?;
        say(&format!(
            "{} has its own panic handler, so it cannot use timed libraries",
            self.unit.package
        ));
        Ok(true)
    }

    fn compile_with_timers(&mut self, allows_lints: bool) -> Result<Outcome> {
        let top = self.scratch.join(OVERLAY);
        let _ = fs::remove_dir_all(&top);
        let mut overlay = Overlay::new(top);
        let Project { program, decisions, .. } = &self.project;
        let untouched = self.project.untouched();
        for (file, decisions) in program.by_file(decisions) {
            let text = match untouched.contains(&file.place.path) {
                true => redirect_includes(program, file, self.context),
                false => rewrite(program, file, decisions, self.context),
            };
            if text != file.text {
                if text.contains(EDIT_CRATE) {
                    self.link.add_edit_macros()?;
                }
                overlay.replace(&file.place.path, text)?;
            }
        }
        let mut invocation = overlay.redirect(&self.unit.plain)?;
        self.link.apply(&mut invocation);
        if !self.unit.request.is_sampled {
            invocation.keep_work_in_place();
        }
        if !self.unit.request.refinement.is_refined {
            invocation.make_room_for_probes();
        }
        if allows_lints {
            invocation.allow_lints();
        }
        let mut command = invocation.command(self.scratch)?;
        // This tells the attribute under which name the crate knows the runtime.
        command.env("CARGO_TAU_CRATE", RUNTIME_CRATE);
        let outcome = Outcome::of(command, true)?;
        overlay.move_new_files().context("cannot move the files that a macro wrote")?;
        if outcome.status.success() {
            overlay.restore_paths(&invocation.dependency_file())?;
        }
        Ok(outcome)
    }

    /// Has the compiler look at the source as it is written, without generating code.
    fn check_original(&self) -> Result<Outcome> {
        let mut invocation = self.unit.plain.clone();
        invocation.replace("--emit", |_| Some("metadata".into()));
        invocation.replace("--out-dir", |_| Some(self.scratch.to_string_lossy().into()));
        invocation
            .replace("-C", |it| it.starts_with("incremental=").then(|| format!("{it}-original")));
        let mut command = invocation.command(self.scratch)?;
        command.stdout(Stdio::null());
        Ok(Outcome::of(command, false)?)
    }

    /// The last resort, for errors that name no file with timers, such as the linker's.
    fn compile_as_it_is(&mut self, errors: &[CompilerError]) -> Result<ExitStatus> {
        let cause = errors.first().map_or("the compiler failed", |error| &error.message);
        let cause = cause.lines().next().unwrap_or_default();
        let status = self.unit.plain.command(self.scratch)?.status()?;
        if status.success() {
            say(&format!(
                "{} is built as it is, since it fails with timers: {cause}",
                self.unit.plain.crate_name()
            ));
        }
        self.is_plain = true;
        Ok(status)
    }

    /// Turns timers off in the files that the errors point at. Returns whether any of them had
    /// timers.
    fn blame(&mut self, errors: &[CompilerError]) -> bool {
        let untouched = self.project.untouched();
        let Project { program, failures, .. } = &mut self.project;
        let mut has_blamed = false;
        for file in program.files.iter().filter(|file| !untouched.contains(&file.place.path)) {
            if let Some(error) = errors.iter().find(|error| error.files.contains(&file.place.path))
            {
                failures.add(file, &error.message);
                has_blamed = true;
            }
        }
        self.project.decide();
        has_blamed
    }
}
