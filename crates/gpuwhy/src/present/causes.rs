use gpuwhy_core::logs::noise::Noise;
use gpuwhy_core::rules::{CAUSES, Cause};

use super::page::{BOLD, Page, paint};

pub fn cause_list(page: &mut Page) {
    let mut causes = CAUSES.to_vec();
    causes.sort_by_key(|cause| cause.id);
    for cause in causes {
        page.prose(&format!("{:<26}", cause.id), cause.title);
    }
}

pub fn cause_page(page: &mut Page, cause: &Cause) {
    page.prose("", &format!("{}: {}", paint(BOLD, cause.id), cause.title));
    for (heading, text) in [("What it means", cause.meaning), ("What to do", cause.remedy)] {
        page.heading(heading);
        page.prose("  ", text);
    }
}

pub fn noise_page(page: &mut Page, noise: &Noise) {
    page.prose("", &format!("{}: a harmless message; {}.", paint(BOLD, noise.id), noise.title));
    if !noise.matters.is_empty() {
        page.paragraph("", &format!("It matters only if {}.", noise.matters));
    }
}
