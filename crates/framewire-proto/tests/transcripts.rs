//! Plays each end of the conversations in `spec/transcripts/`, at every split point.

use framewire_proto::native::{Handshake, Hello, Resume, ResumeError, Ticket};
use framewire_proto::{
    CloseKind, Codec, Direction, Endpoint, Frame, Kind, Limits, Link, Time, Wire,
};
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

const FIRST_ADDRESS: &str = "tls://a:1";

type Conversations = BTreeMap<String, Vec<String>>;

#[test]
fn the_client_follows_every_transcript() {
    play_all("client");
}

#[test]
fn the_server_follows_every_transcript() {
    play_all("server");
}

fn play_all(role: &'static str) {
    let conversations = read_conversations();
    let only_the_other = |step: &String| step.strip_prefix("only ").is_some_and(|end| end != role);
    let mut played = 0;
    for (name, steps) in &conversations {
        if steps.iter().any(only_the_other) {
            continue;
        }
        let steps = expand(&conversations, name);
        let longest = Player::new(role, Split::Bytes).play(name, &steps);
        for at in 0..longest {
            Player::new(role, Split::At(at)).play(name, &steps);
        }
        played += 1;
    }
    assert!(played > 40, "only {played} conversations were found");
}

fn read_conversations() -> Conversations {
    let (mut conversations, mut name) = (Conversations::new(), String::new());
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../spec/transcripts");
    for file in std::fs::read_dir(folder).unwrap() {
        for line in std::fs::read_to_string(file.unwrap().path()).unwrap().lines().map(str::trim) {
            if let Some(next) = line.strip_prefix("conversation ") {
                name = next.to_owned();
                assert!(conversations.insert(name.clone(), Vec::new()).is_none(), "{name} twice");
            } else if !line.is_empty() && !line.starts_with('#') {
                conversations.get_mut(&name).unwrap().push(line.to_owned());
            }
        }
    }
    conversations
}

fn expand(conversations: &Conversations, name: &str) -> Vec<String> {
    let steps = conversations[name].iter().flat_map(|step| match step.strip_prefix("after ") {
        Some(earlier) => expand(conversations, earlier),
        None => vec![step.clone()],
    });
    steps.collect()
}

fn bytes(words: &[&str]) -> Vec<u8> {
    let word = |word: &&str| match word.split_once('*') {
        _ if ["-", "nothing", "lost"].contains(word) => Vec::new(),
        Some((byte, count)) => hex::decode(byte).unwrap().repeat(count.parse().unwrap()),
        None => hex::decode(word).unwrap(),
    };
    words.iter().flat_map(word).collect()
}

fn kind(word: &str) -> Kind {
    let Some((name, number)) = word.split_once(':') else { return Kind::Message };
    let kind = match name {
        "request" => Kind::Request,
        "response" => Kind::Response,
        "rejected" => Kind::Rejected,
        "failed" => Kind::Failed,
        "latest" => Kind::Latest,
        _ => panic!("no kind is called {name}"),
    };
    kind(number.parse().unwrap())
}

#[derive(Clone, Copy, Debug)]
enum Split {
    Bytes,
    At(usize),
}

/// Does for one endpoint what a client or a server does.
struct Player {
    role: &'static str,
    split: Split,
    codec: Codec,
    now: Time,
    session: Endpoint,
    /// On a server, a connection that has not been given to the session.
    newcomer: Option<Endpoint>,
    resume: Option<Resume>,
    address: String,
    events: VecDeque<String>,
    is_resuming: bool,
    longest_input: usize,
}

impl Player {
    fn new(role: &'static str, split: Split) -> Self {
        let codec = Self::codec(role, Limits::default());
        Self {
            role,
            split,
            session: Endpoint::server(&codec, Time::ZERO),
            codec,
            now: Time::ZERO,
            newcomer: None,
            resume: None,
            address: FIRST_ADDRESS.into(),
            events: VecDeque::new(),
            is_resuming: false,
            longest_input: 0,
        }
    }

    fn codec(role: &str, limits: Limits) -> Codec {
        let direction = if role == "client" { Direction::ToServer } else { Direction::ToClient };
        Codec::new(Wire::native(), direction, limits)
    }

    /// Returns the length of the longest input.
    fn play(mut self, name: &str, steps: &[String]) -> usize {
        for step in steps {
            let context = format!("{name:?} as the {}, {:?}: {step}", self.role, self.split);
            match &step.split_whitespace().collect::<Vec<_>>()[..] {
                ["only", _] => {}
                ["cut"] => self.cut(),
                ["wait", millis] => {
                    self.now = self.now + Duration::from_millis(millis.parse().unwrap());
                    if self.session.deadline(&self.codec) <= self.now {
                        self.session.handle_timeout(&mut self.codec, self.now);
                    }
                }
                [end, words @ ..] if *end == self.role => self.act(words, &context),
                [_, "writes", words @ ..] => {
                    self.feed(&bytes(words.split(|word| *word == "lost").next().unwrap()));
                }
                [_, "reconnects", ..] => {
                    self.newcomer = Some(Endpoint::server(&self.codec, self.now));
                }
                _ => {}
            }
            if self.role == "client" && self.session.link() == Link::Detached && !self.is_resuming {
                self.is_resuming = true;
                self.events.push_back("cut".into());
            }
        }
        assert!(self.events.is_empty(), "{name:?} leaves {:?} unseen", self.events);
        self.longest_input
    }

    fn cut(&mut self) {
        self.session.cut(self.now, CloseKind::ConnectionLost.because("cut"));
    }

    fn feed(&mut self, input: &[u8]) {
        self.longest_input = self.longest_input.max(input.len());
        let parts = match self.split {
            Split::Bytes => input.chunks(1).collect(),
            Split::At(at) => <[_; 2]>::from(input.split_at(at.min(input.len()))).to_vec(),
        };
        for part in parts {
            let endpoint = self.newcomer.as_mut().unwrap_or(&mut self.session);
            if let Some(handshake) = endpoint.receive(&mut self.codec, self.now, part) {
                self.note(handshake);
            }
        }
    }

    fn note(&mut self, handshake: Handshake) {
        if let Handshake::Established(Some(address)) | Handshake::Retry(Some(address)) = &handshake
        {
            self.address = address.clone();
        }
        self.events.push_back(match handshake {
            Handshake::Hello(Hello { version, credential }) => {
                format!("hello {version} {}", hex::encode(credential))
            }
            Handshake::Resume(resume) => {
                self.resume = Some(resume);
                "resume".into()
            }
            Handshake::Established(_) => "established".into(),
            Handshake::Resumed => {
                self.is_resuming = false;
                "resumed".into()
            }
            Handshake::Retry(_) => return self.cut(),
        });
    }

    fn act(&mut self, words: &[&str], context: &str) {
        let (codec, now) = (&mut self.codec, self.now);
        let connection = self.newcomer.as_mut().unwrap_or(&mut self.session);
        match words {
            ["limits", name, value] => {
                let mut limits = codec.limits().clone();
                let Limits { window, max_message, .. } = &mut limits;
                *(if *name == "window" { window } else { max_message }) = value.parse().unwrap();
                self.codec = Self::codec(self.role, limits);
            }
            ["opens", version, credential] => {
                let hello = Hello { version: (*version).into(), credential: bytes(&[credential]) };
                self.session = Endpoint::client(codec, hello, now);
            }
            ["accepts", address @ ..] => {
                let from = |first: u8| std::array::from_fn(|index| first + index as u8);
                let ticket = Ticket { locator: from(0), token: from(0xf0) };
                connection.accept(codec, now, ticket, &address.concat());
            }
            ["sends", how, id, body] => {
                let body = bytes(&[body]);
                let frame = Frame::new(id.parse::<u32>().unwrap(), &body);
                self.session.send(codec, kind(how), &frame).expect(context);
            }
            ["gets", "nothing"] => assert_eq!(self.session.next(codec, now), Ok(None), "{context}"),
            ["gets", how, id, body] => {
                let incoming = self.session.next(codec, now).expect(context).expect(context);
                let body = bytes(&[body]);
                let expected = (kind(how), Frame::new(id.parse::<u32>().unwrap(), &body));
                assert_eq!((incoming.kind, incoming.frame), expected, "{context}");
            }
            ["writes", expected @ ..] => {
                let mut written = Vec::new();
                while connection.wants_transmit(codec, now) {
                    let write = |slices: &[std::io::IoSlice<'_>]| {
                        std::io::Write::write_vectored(&mut written, slices)
                    };
                    assert!(connection.transmit(codec, now, write).unwrap() > 0, "{context}");
                }
                assert_eq!(hex::encode(written), hex::encode(bytes(expected)), "{context}");
            }
            ["sees", event @ ..] => {
                assert_eq!(self.events.pop_front(), Some(event.join(" ")), "{context}");
            }
            ["measures", millis] => {
                let expected = Duration::from_millis(millis.parse().unwrap());
                assert_eq!(connection.rtt(), Some(expected), "{context}");
            }
            ["loses", "the", "connection"] => self.cut(),
            ["reconnects", address @ ..] => {
                assert_eq!(connection.link(), Link::Detached, "{context}");
                assert_eq!(self.address, *address.first().unwrap_or(&FIRST_ADDRESS), "{context}");
                connection.reconnect(codec, now);
            }
            ["resumes"] => self.offer_connection(),
            ["redirects", address @ ..] => connection.redirect(codec, now, &address.concat()),
            ["closes", code, reason @ ..] => {
                use CloseKind::{Closed, Kicked, Refused, Replaced, SessionLost};
                let kinds = [Closed, Kicked, Replaced, Refused, SessionLost];
                let kind = kinds.into_iter().find(|kind| Ok(*kind as u8) == code.parse());
                connection.close(codec, now, kind.expect(context).because(reason.join(" ")));
            }
            ["ends", code, detail @ ..] => {
                let reason = self.session.next(codec, now).expect_err(context);
                assert_eq!(Ok(reason.kind as u8), code.parse(), "{context}: {reason}");
                assert!(detail.is_empty() || reason.detail == detail.join(" "), "{context}");
            }
            _ => panic!("{context}: no such step"),
        }
    }

    fn offer_connection(&mut self) {
        let (codec, now) = (&mut self.codec, self.now);
        let newcomer = self.newcomer.as_mut().unwrap();
        match self.session.resume(codec, now, &self.resume.take().unwrap()) {
            Ok(establishes) => {
                self.newcomer = None;
                self.events.extend(establishes.then(|| "established".into()));
            }
            Err(ResumeError::Superseded) => newcomer.redirect(codec, now, ""),
            Err(_) => newcomer.close(codec, now, CloseKind::SessionLost.because("")),
        }
    }
}
