//! `len32-main-sub`: tagged structs with UTF-16 strings, and an answer under the request's own id.

use framewire::{App, Fault};
use len32_main_sub::{LoggedIn, Login, User};

framewire::include_schema!("len32-main-sub");

pub fn app() -> App {
    App::new().on_request(|_, _, Login { student, number }| {
        // On a layout, a rejection closes the connection.
        let user = look_up(&student.name, number).ok_or(Fault::reject(1, "no such student"))?;
        Ok(LoggedIn { user })
    })
}

/// A register of one. For a database, see the arena example.
fn look_up(name: &str, number: i32) -> Option<User> {
    let (password, photo) = ("hunter2".into(), "头像.png".into());
    (name == "ada" && number == 31337).then(|| User { id: 88, name: name.into(), password, photo })
}
