use gpuwhy_core::causes::harmless::Harmless;
use gpuwhy_core::model::Cause;
use gpuwhy_core::registry::CAUSES;

use super::page::{BOLD, Page, paint};

pub fn cause_list(page: &mut Page) {
    let mut causes = CAUSES.to_vec();
    causes.sort_by_key(|cause| cause.id.as_str());
    for cause in causes {
        page.prose(&format!("{:<26}", cause.id), cause.title);
    }
}

pub fn cause_page(page: &mut Page, cause: &Cause) {
    page.prose("", &format!("{}: {}", paint(BOLD, cause.id.as_str()), cause.title));
    for (heading, text) in [("What it means", cause.meaning), ("What to do", cause.advice)] {
        page.heading(heading);
        page.prose("  ", text);
    }
}

pub fn harmless_page(page: &mut Page, harmless: &Harmless) {
    page.prose("", &format!("{}: a harmless message; {}.", paint(BOLD, harmless.message.key), harmless.title));
    if !harmless.matters.is_empty() {
        page.paragraph("", &format!("It matters only if {}.", harmless.matters));
    }
}
