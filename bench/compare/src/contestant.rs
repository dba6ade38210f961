//! The columns of a table: a server, on a wire.

use crate::case::Case;
use serde::Serialize;
use std::str::FromStr;

pub const PLAIN: &str = "id32-len32";
pub const SEALED: &str = "sealed16";
pub const NATIVE: &str = "native";

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Program {
    Framewire,
    Tokio,
    Netty,
    Other(Vec<String>),
}

#[derive(Clone, Debug, Serialize)]
pub struct Contestant {
    pub name: String,
    pub program: Program,
    pub wire: String,
    pub threads: usize,
    /// The column that its ratios are against.
    pub versus: Option<String>,
}

impl Contestant {
    pub fn new(name: &str, program: Program, wire: &str, versus: Option<&str>) -> Self {
        let (name, wire, versus) = (name.into(), wire.into(), versus.map(Into::into));
        Self { name, program, wire, threads: 1, versus }
    }

    pub fn is_baseline(&self) -> bool {
        matches!(self.program, Program::Tokio | Program::Netty)
    }

    pub fn can_run(&self, case: &Case) -> bool {
        (case.workload != "resume" || self.wire == NATIVE)
            && (self.wire != SEALED || case.size <= 60_000)
            && (self.program != Program::Netty || case.scheme == "tcp")
    }
}

/// A contestant from the command line.
#[derive(Clone)]
pub struct Extra(pub Contestant);

impl FromStr for Extra {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, command) = text.split_once('=').ok_or("expected NAME=COMMAND")?;
        let (name, wire) = name.split_once('@').unwrap_or((name, PLAIN));
        let command: Vec<_> = command.split_whitespace().map(Into::into).collect();
        if command.is_empty() {
            return Err("the command is empty");
        }
        let versus = if wire == PLAIN { "framewire" } else { wire };
        Ok(Self(Contestant::new(name, Program::Other(command), wire, Some(versus))))
    }
}
