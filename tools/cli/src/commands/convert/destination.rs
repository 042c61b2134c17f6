//! Puts the output in place only once it is complete, and replaces nothing without `--force`.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tau_export::Format;
use tempfile::TempDir;

#[derive(Clone, Copy)]
enum Shape {
    /// Standard output, a pipe or a device.
    Stream,
    File,
    /// The named file, and one beside it that has this extension.
    Pair(&'static str),
    /// A folder, with a test for the names that belong in it.
    Folder(fn(&str) -> bool),
}

/// Output is written into a hidden folder beside its place, and renamed when it is whole.
pub struct Destination {
    /// As the user named it.
    path: PathBuf,
    /// With links followed, so that they are written through.
    target: PathBuf,
    shape: Shape,
    is_binary: bool,
    force: bool,
    staging: TempDir,
}

impl Destination {
    /// Fails at once if `path` may not be written.
    pub fn new(path: PathBuf, format: &Format, force: bool) -> Result<Self> {
        let is_special = path.metadata().is_ok_and(|about| !about.is_file() && !about.is_dir());
        let is_stream = path == Path::new("-") || path == Path::new("/dev/stdout") || is_special;
        let pair = format.pair.filter(|(named, _)| path.extension().is_some_and(|it| it == *named));
        let shape = match format.folder_entries {
            Some(_) if is_stream => bail!("this format is several files: name a folder with -o"),
            Some(belongs) => pair.map_or(Shape::Folder(belongs), |(_, beside)| Shape::Pair(beside)),
            None if is_stream => Shape::Stream,
            None => Shape::File,
        };
        let target = path.canonicalize().or_else(|_| std::path::absolute(&path))?;
        let beside = if is_stream {
            std::env::temp_dir()
        } else {
            target.parent().unwrap_or(&target).to_owned()
        };
        let staging = tempfile::Builder::new().prefix(".tau-convert-").tempdir_in(&beside);
        let staging = staging.map_err(|error| io::Error::from(error.kind()));
        let staging = staging.with_context(|| format!("cannot write in {}", beside.display()))?;
        let destination = Self { path, target, shape, is_binary: format.is_binary, force, staging };
        destination.check()?;
        Ok(destination)
    }

    fn check(&self) -> Result<()> {
        match self.shape {
            Shape::Stream => Ok(()),
            Shape::File => self.check_file(&self.path),
            Shape::Pair(beside) => self
                .check_file(&self.path)
                .and(self.check_file(&self.target.with_extension(beside))),
            Shape::Folder(belongs) => self.check_folder(belongs),
        }
    }

    fn check_file(&self, path: &Path) -> Result<()> {
        let is_folder = path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
        ensure!(!is_folder, "{} is a folder, and this format is a file", path.display());
        let free = self.force || path.symlink_metadata().is_err();
        ensure!(free, "{} exists: add --force to replace it", path.display());
        Ok(())
    }

    /// Even `--force` replaces only an earlier output of the same format, so that a mistake such as
    /// `-o .` destroys nothing.
    fn check_folder(&self, belongs: fn(&str) -> bool) -> Result<()> {
        let path = self.path.display();
        if self.target.symlink_metadata().is_err() {
            return Ok(());
        }
        ensure!(self.target.is_dir(), "{path} is a file, and this format is a folder");
        let names = self.entries()?;
        if let Some(other) = names.iter().find(|name| !name.to_str().is_some_and(belongs)) {
            bail!("{path} holds other things, such as {other:?}: name a new folder");
        }
        ensure!(self.force || names.is_empty(), "{path} exists: add --force to replace it");
        Ok(())
    }

    fn entries(&self) -> io::Result<Vec<OsString>> {
        self.target.read_dir()?.map(|entry| Ok(entry?.file_name())).collect()
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it is stored, and not shown or piped as it is made.
    pub fn is_stored(&self) -> bool {
        let path = if self.path == Path::new("-") { Path::new("/dev/stdout") } else { &self.path };
        !matches!(self.shape, Shape::Stream) || path.is_file()
    }

    /// The folder that must not outlive the command.
    pub fn staging(&self) -> &Path {
        self.staging.path()
    }

    /// The file or folder for a writer to create.
    pub fn staged(&self) -> PathBuf {
        let extension = self.path.extension().filter(|_| matches!(self.shape, Shape::Pair(_)));
        self.staging().join("output").with_extension(extension.unwrap_or_default())
    }

    /// For a writer of one file from start to end. A stream gets its bytes as they are made.
    pub fn fill<T, E: Into<anyhow::Error>>(
        &self,
        write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T, E>,
    ) -> Result<T> {
        if matches!(self.shape, Shape::Stream) {
            return write(&mut *self.stream()?).map_err(Into::into);
        }
        let mut file = File::create(self.staged())?;
        let result = write(&mut file).map_err(Into::into)?;
        tau_system::files::close(file)?;
        Ok(result)
    }

    fn stream(&self) -> io::Result<Box<dyn Write + Send>> {
        Ok(match self.path == Path::new("-") {
            true => self.guarded(io::stdout()),
            false => self.guarded(File::options().append(true).open(&self.path)?),
        })
    }

    /// Escapes what a terminal would act on. Text in a pipe may reach one too, as through `head`.
    fn guarded(&self, stream: impl Write + IsTerminal + Send + 'static) -> Box<dyn Write + Send> {
        match stream.is_terminal() || !(self.is_binary || self.is_stored()) {
            true => Box::new(tau_text::Escaping::new(stream)),
            false => Box::new(stream),
        }
    }

    /// Makes a writer's error name the user's files in place of the staged ones.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        let text = format!("{error:#}");
        if !text.contains(&*self.staging().to_string_lossy()) {
            return error;
        }
        let (staged, shown) = (self.staged(), |path: &Path| path.display().to_string());
        // The caller names the output itself.
        let whole = match self.shape {
            Shape::Stream => format!("its copy in {}: ", shown(&std::env::temp_dir())),
            _ => String::new(),
        };
        let mut text = text.replace(&format!("{}: ", shown(&staged)), &whole);
        if let Shape::Pair(beside) = self.shape {
            let [from, to] = [&staged, &self.path].map(|path| shown(&path.with_extension(beside)));
            text = text.replace(&from, &to);
        }
        let text = text.replace(&shown(&staged), &shown(self.path.components().as_path()));
        anyhow::Error::msg(text)
    }

    /// Moves what was staged into place.
    pub fn commit(self) -> Result<()> {
        // Something may have appeared there during a long conversion.
        self.check()?;
        let staged = self.staged();
        match self.shape {
            Shape::Stream if staged.exists() => {
                let mut out = self.stream()?;
                io::copy(&mut File::open(staged)?, &mut out)?;
                out.flush()?;
            }
            Shape::Stream => {}
            Shape::Folder(_) if self.target.exists() => self.refill_folder()?,
            Shape::Folder(_) | Shape::File => fs::rename(staged, &self.target)?,
            Shape::Pair(beside) => {
                fs::rename(staged.with_extension(beside), self.target.with_extension(beside))?;
                fs::rename(staged, &self.target)?;
            }
        }
        Ok(())
    }

    /// Keeps the folder itself, which may be somebody's current one.
    fn refill_folder(&self) -> io::Result<()> {
        let old = self.staging().join("old");
        fs::create_dir(&old)?;
        for name in self.entries()? {
            fs::rename(self.target.join(&name), old.join(&name))?;
        }
        for entry in self.staged().read_dir()? {
            let entry = entry?;
            fs::rename(entry.path(), self.target.join(entry.file_name()))?;
        }
        Ok(())
    }
}
