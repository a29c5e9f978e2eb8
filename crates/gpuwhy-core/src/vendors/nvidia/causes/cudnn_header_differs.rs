use crate::model::{Case, Cause, Fault};
use crate::report::{Area, CauseId};

pub const CAUSE: Cause = Cause {
    id: CauseId::CudnnHeaderDiffers,
    title: "The cuDNN header is from another version than the library",
    meaning: "Guides tell you to read the cuDNN version from `cudnn.h` or `cudnn_version.h`. A header is only for \
        compiling, and is often left over from another install. gpuwhy reads the version from the library that \
        loads.",
    advice: "Nothing needs fixing, unless you compile against cuDNN.",
    area: Area::Libraries,
    check: |case| Vec::from_iter(check(case)),
    ..Cause::BLANK
};

fn check(case: &Case) -> Option<Fault> {
    let (header, path) = case.install?.cudnn_header.with_source()?;
    let file = &case.install?.loading.library("cudnn")?.file;
    let version = file.version.as_ref().filter(|version| version.triple() != header.triple())?;
    let summary = format!("the cuDNN that loads is {version}, though the header beside it says {header}");
    let evidence = [format!("the library is {}", file.path), format!("the header is {path}")];
    Some(Fault::note(CAUSE.id, summary).evidence(evidence))
}
