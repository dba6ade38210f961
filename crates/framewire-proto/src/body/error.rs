use std::fmt;

/// Why a body could not be read or written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct BodyError(Box<Detail>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Detail {
    /// The way to the value at fault, as in `players[2].name`.
    path: String,
    cause: String,
}

impl BodyError {
    /// An error with this cause.
    #[cold]
    pub fn new(cause: impl fmt::Display) -> Self {
        Self(Box::new(Detail { path: String::new(), cause: cause.to_string() }))
    }

    /// Says that the error arose inside the field `name`.
    #[cold]
    pub fn in_field(mut self, name: &str) -> Self {
        let path = &mut self.0.path;
        let dot = if path.is_empty() || path.starts_with('[') { "" } else { "." };
        *path = format!("{name}{dot}{path}");
        self
    }

    /// Says that the error arose inside the item of a list at `index`.
    #[cold]
    pub fn in_item(self, index: usize) -> Self {
        self.in_field(&format!("[{index}]"))
    }
}

impl fmt::Display for BodyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            Detail { path, cause } if path.is_empty() => f.write_str(cause),
            Detail { path, cause } => write!(f, "field {path}: {cause}"),
        }
    }
}
