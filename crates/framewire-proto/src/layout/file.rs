//! Reads layout files, and says on which line they are wrong.

use super::check::Flaw;
use super::{Layout, LayoutSpec, Step};
use serde::Deserialize;
use std::path::Path;
use toml::de::{DeTable, DeValue, Deserializer, ValueDeserializer};

/// Keys whose text is data, and so keeps its case.
const VERBATIM: [&str; 5] = ["delimiter", "drop_before_delimiter", "pad", "key", "name"];

/// What is wrong with a layout, in one line, with the remedy.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct LayoutError(String);

impl LayoutError {
    pub(crate) fn new(message: String) -> Self {
        Self(message)
    }
}

// `main` prints an error with `Debug`.
impl std::fmt::Debug for LayoutError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl Layout {
    /// Reads a layout file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, LayoutError> {
        let path = path.as_ref();
        let in_file = |cause: String| LayoutError(format!("{}: {cause}", path.display()));
        let text = std::fs::read_to_string(path).map_err(|error| in_file(error.to_string()))?;
        Self::parse(&text).map_err(|error| in_file(error.0))
    }

    /// Reads the text of a layout file.
    pub fn parse(text: &str) -> Result<Self, LayoutError> {
        let at = |offset: Option<usize>, message: &str| {
            let message = message.split_whitespace().collect::<Vec<_>>().join(" ");
            let line = |offset| text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
            LayoutError(match offset {
                Some(offset) => format!("line {}: {message}", line(offset)),
                None => message,
            })
        };
        let unreadable =
            |error: toml::de::Error| at(error.span().map(|s| s.start), error.message());

        let mut root = DeTable::parse(text).map_err(unreadable)?;
        fold_case(root.get_mut(), false)
            .map_err(|offset| at(Some(offset), "this key is given twice; remove one"))?;
        // Serde reads a whole step before it looks inside, and would then blame the list.
        let steps = root.get_ref().get("transforms").and_then(|steps| steps.get_ref().as_array());
        for step in steps.into_iter().flatten() {
            Step::deserialize(ValueDeserializer::from(step.clone()))
                .map_err(|error| at(Some(step.span().start), error.message()))?;
        }
        let spec = LayoutSpec::deserialize(Deserializer::from(root.clone())).map_err(unreadable)?;
        Self::prepare(spec).map_err(|flaw| at(locate(root.get_ref(), &flaw), &flaw.message))
    }
}

/// Lowers keys and keywords. Fails with the offset of a key that then repeats.
fn fold_case(table: &mut DeTable<'_>, verbatim: bool) -> Result<(), usize> {
    fn fold_value(value: &mut DeValue<'_>, verbatim: bool) -> Result<(), usize> {
        match value {
            DeValue::String(text) if !verbatim => *text = text.trim().to_lowercase().into(),
            DeValue::Table(table) => fold_case(table, verbatim)?,
            DeValue::Array(items) => {
                items.iter_mut().try_for_each(|item| fold_value(item.get_mut(), verbatim))?;
            }
            _ => {}
        }
        Ok(())
    }
    for (mut key, mut value) in std::mem::take(table) {
        *key.get_mut() = key.get_ref().to_lowercase().into();
        let name = key.get_ref().as_ref();
        fold_value(value.get_mut(), (verbatim && name != "hex") || VERBATIM.contains(&name))?;
        let twin = table.get_key_value(name).map(|(twin, _)| twin.span().start);
        let offset = key.span().start.max(twin.unwrap_or(0));
        if table.insert(key, value).is_some() {
            return Err(offset);
        }
    }
    Ok(())
}

fn locate(root: &DeTable<'_>, flaw: &Flaw) -> Option<usize> {
    let mut path = flaw.key.split('.');
    let top = root.get(path.next()?)?;
    let value = path.try_fold(top, |table, key| table.get_ref().get(key))?;
    let item = flaw.index.and_then(|index| value.get_ref().as_array()?.get(index));
    Some(item.unwrap_or(value).span().start)
}
