//! The layout files that are built in.

use super::Layout;

/// A layout file that is built in.
#[derive(Clone, Copy, Debug)]
pub struct Preset {
    /// What `--wire` calls it.
    pub name: &'static str,
    /// The file.
    pub text: &'static str,
}

macro_rules! presets {
    ($($name:literal)*) => {
        [$(Preset { name: $name, text: include_str!(concat!("../../presets/", $name, ".toml")) }),*]
    };
}

/// Every preset.
pub const PRESETS: [Preset; 13] = presets!(
    "len16" "id32-len32" "len32be-id32" "len32-main-sub" "sealed16" "fixed" "delimited" "lines"
    "telepathy" "skynet" "zinx" "leaf" "varint"
);

impl Preset {
    /// The preset with this name, in any case.
    pub fn named(name: &str) -> Option<Self> {
        PRESETS.into_iter().find(|preset| preset.name.eq_ignore_ascii_case(name))
    }

    /// Its frame in one line, from the comment that opens the file.
    pub fn summary(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default().trim_start_matches("# ")
    }
}

impl Layout {
    /// The preset with this name.
    pub fn preset(name: &str) -> Option<Self> {
        Some(Self::parse(Preset::named(name)?.text).expect("every preset is tested"))
    }
}
