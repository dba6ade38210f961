//! One session of `connect`: lines in, messages out.

use super::Args;
use super::console::{Console, Line};
use crate::notation::{JsonObject, Notation, Text};
use anyhow::{Result, anyhow, bail, ensure};
use framewire::client::{self, Client, Event};
use framewire::proto::{Incoming, Kind};
use framewire::{CloseKind, CloseReason, Direction, Frame, Id};
use std::collections::HashMap;
use std::pin::pin;
use std::time::{Duration, Instant};
use tokio::time::timeout;

pub struct Conversation<'a> {
    args: &'a Args,
    notation: &'a Notation,
    client: Client,
    console: Console,
    out: Text,
    lines: u64,
    unsent_lines: u64,
    /// For each id, how many more messages went out than have come in.
    unanswered: HashMap<Id, u64>,
    closed: Option<CloseReason>,
}

impl<'a> Conversation<'a> {
    pub fn new(args: &'a Args, notation: &'a Notation, client: Client, console: Console) -> Self {
        Self {
            args,
            notation,
            client,
            console,
            out: Text::for_stdout(),
            lines: 0,
            unsent_lines: 0,
            unanswered: HashMap::new(),
            closed: None,
        }
    }

    pub async fn run(mut self) -> Result<()> {
        let (client, is_terminal) = (self.client.clone(), self.console.is_terminal());
        let has_sent_all = self.talk().await?;
        self.console.close_input();
        self.show_until(client.flush()).await?;
        if !is_terminal {
            self.await_replies().await?;
        }
        let is_our_choice = self.closed.is_none();
        client.finish();
        self.show_until(std::future::pending()).await?;
        let reason = client.close().await;
        let reason = self.closed.take().unwrap_or(reason);
        match reason.kind {
            CloseKind::Closed if is_our_choice => {}
            CloseKind::Closed if has_sent_all => self.console.notice(server_closed(&reason)),
            CloseKind::Closed => bail!("{} before the end of input", server_closed(&reason)),
            CloseKind::TimedOut if is_our_choice && self.notation.wire.layout().is_some() => {
                self.console
                    .notice("the server did not close its end; later replies are not shown");
            }
            _ => bail!("the session ended: {reason}"),
        }
        let (unsent, lines) = (self.unsent_lines, self.lines);
        ensure!(is_terminal || unsent == 0, "{unsent} of {lines} lines were not sent");
        Ok(())
    }

    /// Returns whether all the input that there was has been queued.
    async fn talk(&mut self) -> Result<bool> {
        while self.closed.is_none() {
            let (client, console) = (&self.client, &mut self.console);
            let line = async {
                if !console.is_terminal() {
                    client.ready().await;
                }
                console.next_line().await
            };
            let event = tokio::select! {
                biased;
                line = line => match line? {
                    None => return Ok(true),
                    Some(line) => match self.send(line) {
                        true => self.client.poll(),
                        false => return Ok(false),
                    },
                },
                event = client.next_event() => Some(event),
            };
            self.show(event)?;
        }
        let waiting = timeout(Duration::ZERO, self.console.next_line()).await;
        Ok(!matches!(waiting, Ok(Ok(Some(_)))))
    }

    /// Returns false if the session has ended.
    fn send(&mut self, line: Line) -> bool {
        self.lines += 1;
        let Err(error) = line.map_err(|cause| anyhow!(cause)).and_then(|l| self.queue(&l)) else {
            return true;
        };
        if let Some(client::Error::Closed(_)) = error.downcast_ref() {
            return false;
        }
        self.unsent_lines += 1;
        match self.console.is_terminal() {
            true => self.console.notice(format_args!("not sent: {error:#}")),
            false => self.console.notice(format_args!("line {} not sent: {error:#}", self.lines)),
        }
        true
    }

    fn queue(&mut self, line: &str) -> Result<()> {
        let (notation, fixed_id) = (self.notation, self.args.id);
        let is_json = self.args.messages.json;
        let is_all_body =
            fixed_id.is_some() || !(notation.wire.has_id() || notation.schema.is_some());
        let keeps_blank_lines = is_all_body && !is_json && !self.console.is_terminal();
        let draft = match line.trim() {
            "" if !keeps_blank_lines => None,
            line if is_json => notation.read_json(line, fixed_id)?,
            _ => Some(notation.read_plain(line, fixed_id)?),
        };
        if let Some(draft) = draft {
            self.client.send(&Frame { id: draft.id, extras: draft.extras, body: &draft.body })?;
            *self.unanswered.entry(notation.reply_id(draft.id)).or_default() += 1;
        }
        Ok(())
    }

    /// Shows `event` and a batch of those behind it, and returns whether any looked like a reply.
    fn show(&mut self, mut event: Option<Event>) -> Result<bool> {
        let mut has_reply = false;
        while let Some(current) = event {
            match current {
                Event::Message(packet) => {
                    self.write(&Incoming { kind: Kind::Message, frame: packet.frame() });
                    if let Some(count @ 1..) = self.unanswered.get_mut(&packet.id) {
                        (*count, has_reply) = (*count - 1, true);
                    }
                }
                Event::Reconnecting(reason) => {
                    self.console.show(&mut self.out)?;
                    self.console.notice(format_args!("reconnecting ({reason})"));
                }
                Event::Resumed => self.console.notice("resumed, with nothing lost"),
                Event::Closed(reason) => self.closed = Some(reason),
                Event::Connected => {}
            }
            event = if self.out.is_full() { None } else { self.client.poll() };
        }
        self.console.show(&mut self.out)?;
        Ok(has_reply)
    }

    fn write(&mut self, message: &Incoming<'_>) {
        if self.args.messages.json {
            let mut object = JsonObject::new(&mut self.out);
            self.notation.json_message(&mut object, Direction::ToClient, message);
            object.end_line();
        } else {
            self.notation.plain_message(&mut self.out, Direction::ToClient, message);
            self.out.push("\n");
        }
    }

    async fn show_until(&mut self, done: impl Future<Output = ()>) -> Result<()> {
        let mut done = pin!(done);
        while self.closed.is_none() {
            tokio::select! {
                () = &mut done => break,
                event = self.client.next_event() => self.show(Some(event))?,
            };
        }
        Ok(())
    }

    /// Only replies renew the wait, or a server that ticks would keep it going for ever.
    async fn await_replies(&mut self) -> Result<()> {
        let full_wait = Duration::from_millis(self.args.wait.into());
        let mut wait = full_wait;
        while self.closed.is_none() && !wait.is_zero() {
            let start = Instant::now();
            let event = timeout(wait, self.client.next_event()).await.ok();
            wait = wait.saturating_sub(start.elapsed());
            if self.show(event)? {
                wait = full_wait;
            }
        }
        Ok(())
    }
}

fn server_closed(reason: &CloseReason) -> String {
    format!("the server {reason}")
}
