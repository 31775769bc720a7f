//! From `-f` and `--name` to specs and clusters.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use eksup::{ClusterRef, ClusterSpec, ClusterSpecBuilder, ErrorKind};

use super::args::Target;
use super::failure::{Failure, Result};

/// Well over what the reader accepts, so that it is the one to refuse, and `/dev/zero` still ends.
const READ_LIMIT: u64 = 4 << 20;

/// One document of a cluster file, or a file that could not be read.
pub struct Document {
    /// The file's name, and the document's number if it has several.
    pub origin: String,
    pub spec: Result<ClusterSpec>,
}

/// Every document of these files and folders. `region` is that of `--region`.
pub fn read_all(paths: &[PathBuf], region: Option<&str>) -> Result<Vec<Document>> {
    let mut documents = Vec::new();
    for path in paths {
        let files = if !is_stdin(path) && path.is_dir() { files_in(path)? } else { vec![path.clone()] };
        documents.extend(files.iter().flat_map(|file| read_file(file, region)));
    }
    Ok(documents)
}

/// The spec of a file that must describe one cluster.
pub fn read_one(path: &Path, region: Option<&str>) -> Result<ClusterSpec> {
    let several = |what: String| {
        let message = format!("{} {what}, and this command takes one cluster", name_of(path));
        Failure::new(ErrorKind::InvalidSpec, message, "name a file that holds one document")
    };
    if !is_stdin(path) && path.is_dir() {
        return Err(several("is a folder".to_owned()));
    }
    match <[_; 1]>::try_from(read_file(path, region)) {
        Ok([document]) => document.spec,
        Err(documents) => Err(several(format!("holds {} documents", documents.len()))),
    }
}

/// The cluster that `-f` or `--name` means, and the region that its file names.
pub fn cluster(target: &Target, region: Option<&str>) -> Result<(ClusterRef, Option<String>)> {
    match &target.file {
        Some(path) => read_one(path, region).map(|spec| ((&spec).into(), spec.region().map(str::to_owned))),
        None => Ok((target.name.clone().unwrap_or_default().into(), None)),
    }
}

fn read_file(path: &Path, region: Option<&str>) -> Vec<Document> {
    let name = name_of(path);
    let builders = read_bytes(path).and_then(|bytes| Ok(ClusterSpecBuilder::from_yaml(&name, bytes)?));
    let builders = match builders {
        Ok(builders) => builders,
        Err(failure) => return vec![Document { origin: name, spec: Err(failure) }],
    };
    let several = builders.len() > 1;
    let document = |(builder, number): (ClusterSpecBuilder, usize)| {
        let origin = if several { format!("{name}#{number}") } else { name.clone() };
        Document { spec: build(builder, &origin, region), origin }
    };
    builders.into_iter().zip(1..).map(document).collect()
}

fn build(builder: ClusterSpecBuilder, origin: &str, region: Option<&str>) -> Result<ClusterSpec> {
    let spec = builder.clone().build()?;
    match (spec.region(), region) {
        (Some(stated), Some(given)) if stated != given => Err(Failure::new(
            ErrorKind::InvalidSpec,
            format!("--region is {given}, but metadata.region in {origin} is {stated}"),
            "leave out --region, or change the file",
        )),
        (None, Some(given)) => Ok(builder.region(given).build()?),
        _ => Ok(spec),
    }
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = if is_stdin(path) {
        io::stdin().take(READ_LIMIT).read_to_end(&mut bytes)
    } else {
        File::open(path).and_then(|file| file.take(READ_LIMIT).read_to_end(&mut bytes))
    };
    read.map(|_| bytes).map_err(|cause| unreadable(path, &cause))
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(|cause| unreadable(folder, &cause))?;
    files.retain(|path| {
        let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_yaml = |end: &std::ffi::OsStr| end.eq_ignore_ascii_case("yaml") || end.eq_ignore_ascii_case("yml");
        !is_hidden && !path.is_dir() && path.extension().is_some_and(is_yaml)
    });
    files.sort();
    if files.is_empty() {
        let message = format!("the folder {} holds no .yaml or .yml file", folder.display());
        return Err(Failure::new(ErrorKind::Io, message, "folders inside it are not searched; give each its own -f"));
    }
    Ok(files)
}

fn unreadable(path: &Path, cause: &io::Error) -> Failure {
    let hint = match cause.kind() {
        io::ErrorKind::NotFound => "check the path; `eksup init` writes a starter file",
        _ => "check the path and its permissions",
    };
    Failure::new(ErrorKind::Io, format!("cannot read {}: {cause}", name_of(path)), hint)
}

fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn name_of(path: &Path) -> String {
    if is_stdin(path) { "<stdin>".to_owned() } else { path.display().to_string() }
}
