//! The database.

use crate::messages::Welcome;
use sha2::{Digest, Sha256};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePool, SqliteSynchronous};
use std::path::Path;

const TABLE: &str = "CREATE TABLE IF NOT EXISTS accounts (
    name TEXT PRIMARY KEY,
    token_hash BLOB NOT NULL,
    matches INTEGER NOT NULL DEFAULT 0,
    coins INTEGER NOT NULL DEFAULT 0
)";

/// Every player's account, in a SQLite file.
#[derive(Clone, Debug)]
pub struct Accounts(SqlitePool);

impl Accounts {
    /// Opens the file, creating it if need be.
    pub async fn open(path: impl AsRef<Path>) -> sqlx::Result<Self> {
        let options = SqliteConnectOptions::new()
            .filename(path)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Normal);
        let pool = SqlitePool::connect_with(options).await?;
        sqlx::query(TABLE).execute(&pool).await?;
        Ok(Self(pool))
    }

    /// Whether `token` is this account's. A new name is registered with it.
    pub(crate) async fn verify(&self, name: &str, token: &str) -> sqlx::Result<bool> {
        // A fast hash is enough for a random token. A password would need a slow one, such as Argon2.
        let hash = Sha256::digest(token).to_vec();
        let insert = sqlx::query("INSERT OR IGNORE INTO accounts (name, token_hash) VALUES (?, ?)");
        insert.bind(name).bind(&hash).execute(&self.0).await?;
        let check = sqlx::query_scalar("SELECT token_hash = ? FROM accounts WHERE name = ?");
        check.bind(&hash).bind(name).fetch_one(&self.0).await
    }

    /// What has been saved of an account.
    pub async fn load(&self, name: &str) -> sqlx::Result<Welcome> {
        let select = sqlx::query_as("SELECT matches, coins FROM accounts WHERE name = ?");
        let (matches, coins) = select.bind(name).fetch_one(&self.0).await?;
        Ok(Welcome { matches, coins })
    }

    pub(crate) async fn save(&self, name: &str, matches: u32) -> sqlx::Result<()> {
        let update = sqlx::query("UPDATE accounts SET matches = ? WHERE name = ?");
        update.bind(matches).bind(name).execute(&self.0).await.map(drop)
    }

    pub(crate) async fn add_coins(&self, name: &str, coins: u32) -> sqlx::Result<()> {
        let update = sqlx::query("UPDATE accounts SET coins = coins + ? WHERE name = ?");
        update.bind(coins).bind(name).execute(&self.0).await.map(drop)
    }
}
