//! Reading, locking and replacing a kubeconfig file.

use std::fmt::Display;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::entries::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::yaml;

/// A writer holds the lock for milliseconds, so one this old was left by a crash.
const STALE_AFTER: Duration = Duration::from_secs(10);
const GIVE_UP_AFTER: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// Linux's own limit.
const MAX_LINKS: usize = 40;

/// Applies `change` to the file, and returns whether that changed it.
pub(super) fn edit(path: &Path, change: impl Fn(&mut Config)) -> Result<bool> {
    let unwritable = |cause: io::Error| {
        failure("write", path, cause)
            .with_hint("check that its folder is writable, or name another file with --kubeconfig")
    };
    let changed = || -> Result<Option<Config>> {
        let before = read(path)?;
        let mut after = before.clone();
        change(&mut after);
        Ok((after != before).then_some(after))
    };
    // With nothing to do, not even a folder or a lock is made.
    if changed()?.is_none() {
        return Ok(false);
    }
    let target = follow_links(path).map_err(unwritable)?;
    create_private_folder(folder_of(&target)).map_err(unwritable)?;
    let _lock = Lock::take(path, folder_of(&target)).map_err(unwritable)?;
    let Some(config) = changed()? else {
        return Ok(false);
    };
    replace(&target, &yaml::emit(&Value::from(config))).map_err(unwritable)?;
    Ok(true)
}

fn failure(verb: &str, path: &Path, cause: impl Display) -> Error {
    Error::new(ErrorKind::Io, format!("cannot {verb} the kubeconfig {}", path.display())).because(cause)
}

fn read(path: &Path) -> Result<Config> {
    // Renaming over a device, as `KUBECONFIG=/dev/null` would ask, destroys it.
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return Err(
            failure("use", path, "it is not a regular file").with_hint("name a file with --kubeconfig or KUBECONFIG")
        );
    }
    let bytes = match fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Config::default()),
        Err(error) => {
            return Err(failure("read", path, error)
                .with_hint("check its path and permissions, or name another file with --kubeconfig"));
        }
    };
    let text = str::from_utf8(&bytes).map_err(|_| "it is not UTF-8 text".to_owned());
    text.and_then(Config::parse).map_err(|cause| {
        failure("update", path, cause)
            .with_hint("the file is unchanged; mend it, move it aside, or name another with --kubeconfig")
    })
}

/// Unlike `canonicalize`, this follows a link to a file that does not exist yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        if !path.is_symlink() {
            return Ok(path);
        }
        path = folder_of(&path).join(fs::read_link(&path)?);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

fn replace(target: &Path, text: &str) -> io::Result<()> {
    // A temporary file starts with mode 0600.
    let mut file = tempfile::Builder::new().prefix(".eksup-").tempfile_in(folder_of(target))?;
    #[cfg(unix)]
    if let Ok(old) = fs::metadata(target) {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Under sudo the file must stay its owner's. Anyone else may not give it away, and need not.
        fchown(file.as_file(), Some(old.uid()), Some(old.gid())).ok();
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(target)?;
    Ok(())
}

/// kubectl's lock: an empty `FILE.lock` that exists while someone writes.
struct Lock {
    marker: PathBuf,
    /// The system's lock on the folder, so that two of us never both take over one stale marker.
    _folder: Option<File>,
}

impl Lock {
    fn take(path: &Path, folder: &Path) -> io::Result<Self> {
        let folder = lock_folder(folder);
        let mut marker = path.as_os_str().to_owned();
        marker.push(".lock");
        let marker = PathBuf::from(marker);
        let started = Instant::now();
        loop {
            match File::create_new(&marker) {
                Ok(_) => {
                    return Ok(Self { marker, _folder: folder });
                }
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                Err(_) if started.elapsed() > GIVE_UP_AFTER => {
                    return Err(io::Error::other(format!("{} stayed locked", marker.display())));
                }
                // Our own wait counts too, since a marker's time may lie in the future.
                Err(_) if age(&marker).max(started.elapsed()) > STALE_AFTER => match fs::remove_file(&marker) {
                    Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                    _ => {}
                },
                Err(_) => std::thread::sleep(POLL_INTERVAL),
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A marker that stays behind goes stale, and the next writer takes it over.
        fs::remove_file(&self.marker).ok();
    }
}

/// `None` where the system cannot lock a folder, or its holder hangs; the marker then works alone.
fn lock_folder(folder: &Path) -> Option<File> {
    let folder = File::open(folder).ok()?;
    let started = Instant::now();
    loop {
        match folder.try_lock() {
            Ok(()) => return Some(folder),
            Err(TryLockError::WouldBlock) if started.elapsed() < GIVE_UP_AFTER => {
                std::thread::sleep(POLL_INTERVAL);
            }
            Err(_) => return None,
        }
    }
}

fn age(path: &Path) -> Duration {
    let modified = fs::symlink_metadata(path).and_then(|metadata| metadata.modified());
    modified.ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}
