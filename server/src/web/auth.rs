//! Who a request is from: the class's password, the staff's and the students' tokens, and the
//! limits on guessing them.

use std::collections::HashMap;
use std::convert::Infallible;
use std::hash::Hash;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use axum::extract::{FromRequestParts, Request, State};
use axum::http::header::{CACHE_CONTROL, SET_COOKIE, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, IntoResponseParts, Response};
use axum_extra::headers::authorization::{Basic, Bearer};
use axum_extra::headers::{Authorization, Cookie, HeaderMapExt};
use parking_lot::Mutex;
use tracing::warn;
use turnstone_tournament::{StaffMember, hash_token, new_token};

use crate::net::{Rate, Route, TokenBucket};
use crate::store::Store;
use crate::tournaments::ApiError;

/// For a response that has a student's own code or logs, so that a shared computer does not keep it.
pub(super) const PRIVATE: [(HeaderName, &str); 1] = [(CACHE_CONTROL, "no-store")];
const COOKIE: &str = "turnstone-signed-in";
/// Half the length of a token that the server makes.
const HALF_A_TOKEN: usize = 13;
/// For the clients at one address that have not signed in. A class behind one router may all mistype.
const FOR_AN_ADDRESS: Rate = Rate { per_second: 1.0, burst: 50.0 };
/// For all the clients that have not signed in, since a guesser may have many addresses.
const FOR_ALL_ADDRESSES: Rate = Rate { per_second: 10.0, burst: 500.0 };
/// For a client that has signed in, and anyone who poses as it.
const FOR_A_KNOWN_CLIENT: Rate = Rate { per_second: 1.0 / 60.0, burst: 5.0 };
/// How many addresses, and how many known clients, are remembered.
const MOST_REMEMBERED: usize = 10_000;

/// Who a request is from, before any token in it has been checked.
#[derive(Clone)]
pub(super) struct Visitor {
    pub(super) address: IpAddr,
    pub(super) route: Route,
    pub(super) headers: HeaderMap,
}

impl<S: Sync> FromRequestParts<S> for Visitor {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(parts.extensions.get::<Self>().expect("every request has its visitor").clone())
    }
}

impl Visitor {
    /// A student shows its token in a header, or in the cookie that signing in sets.
    pub(super) fn token(&self, tournament: &str) -> Option<String> {
        self.bearer().or_else(|| self.cookie(&cookie_name(tournament)))
    }

    fn bearer(&self) -> Option<String> {
        Some(self.headers.typed_get::<Authorization<Bearer>>()?.token().to_owned())
    }

    fn cookie(&self, name: &str) -> Option<String> {
        Some(self.headers.typed_get::<Cookie>()?.get(name)?.to_owned())
    }
}

/// Each tournament has its own cookie, as it has its own tokens. Its name may hold what a cookie's may not.
pub(super) fn cookie_name(tournament: &str) -> String {
    format!("turnstone-token-{:.12}", hash_token(tournament))
}

pub(super) fn set_cookie(
    name: &str,
    value: &str,
    is_secure: bool,
) -> impl IntoResponseParts + use<> {
    let secure = if is_secure { "; Secure" } else { "" };
    AppendHeaders([(SET_COOKIE, format!("{name}={value}; Path=/; HttpOnly; SameSite=Lax{secure}"))])
}

/// Where a request comes from. Only a proxy on this machine is believed when it names another address.
pub(super) fn sender(peer: IpAddr, headers: &HeaderMap) -> IpAddr {
    let forwarded = || {
        let list = headers.get_all("x-forwarded-for").iter().next_back()?.to_str().ok()?;
        list.rsplit(',').next()?.trim().parse().ok()
    };
    if peer.to_canonical().is_loopback() { forwarded().unwrap_or(peer) } else { peer }
}

/// Checks a secret, and limits the guesses at it.
pub(super) struct Auth {
    hash: Option<String>,
    /// The cookie that a browser is given for the right password. It admits nobody, but whoever
    /// shows it is not guessing, and so is under no limit.
    cookie: String,
    guesses: Mutex<GuessLimiter>,
}

impl Auth {
    /// With no secret, nobody is admitted. `kind` is as for [`GuessLimiter::new`].
    pub(super) fn new(kind: &'static str, secret: Option<&str>) -> Arc<Self> {
        let mut guesses = GuessLimiter::new(kind);
        // The commands on the server's own machine count as signed in from the start.
        if let Some(name) = secret.and_then(token_name) {
            for address in [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()] {
                guesses.remember(Client::new(address, name));
            }
        }
        let guesses = Mutex::new(guesses);
        Arc::new(Self { hash: secret.map(hash_token), cookie: new_token(), guesses })
    }

    /// Hashes are compared, so the time taken tells nothing of the secret.
    fn is_right(&self, guess: &str) -> bool {
        self.hash == Some(hash_token(guess))
    }

    fn judge(&self, address: IpAddr, name: &str, guess: &str) -> Result<bool, ApiError> {
        self.guesses.lock().judge(address, name, self.is_right(guess))
    }

    fn has_cookie(&self, visitor: &Visitor) -> bool {
        visitor.cookie(COOKIE).as_deref().map(hash_token) == Some(hash_token(&self.cookie))
    }
}

/// Middleware that asks for the pages' password, under any user name.
pub(super) async fn require_password(
    auth: State<Arc<Auth>>,
    visitor: Visitor,
    request: Request,
    next: Next,
) -> Response {
    let has_cookie = auth.has_cookie(&visitor);
    let verdict = match visitor.headers.typed_get::<Authorization<Basic>>() {
        None => Ok(false),
        Some(basic) if has_cookie => Ok(auth.is_right(basic.password())),
        Some(basic) => auth.judge(visitor.address, basic.username(), basic.password()),
    };
    match verdict {
        Ok(true) if has_cookie => next.run(request).await,
        Ok(true) => {
            (set_cookie(COOKIE, &auth.cookie, false), next.run(request).await).into_response()
        }
        Ok(false) => {
            let ask = [(WWW_AUTHENTICATE, r#"Basic realm="Turnstone", charset="UTF-8""#)];
            let why = "give the class's password, with any name\n";
            (StatusCode::UNAUTHORIZED, ask, why).into_response()
        }
        Err(refusal) => refusal.into_response(),
    }
}

/// Middleware that asks for the admin token or a teaching assistant's. It gives the request its [`StaffMember`].
pub(super) async fn require_token(
    State((auth, store)): State<(Arc<Auth>, Store)>,
    visitor: Visitor,
    mut request: Request,
    next: Next,
) -> Response {
    let token = visitor.bearer().unwrap_or_default();
    let member = match auth.is_right(&token) {
        true => Some(StaffMember::Admin),
        false => store.assistants().holder_of(&token).map(StaffMember::Assistant),
    };
    let name = token_name(&token).unwrap_or_default();
    let verdict = auth.guesses.lock().judge(visitor.address, name, member.is_some());
    match verdict.map(|_| member) {
        Ok(Some(member)) => {
            request.extensions_mut().insert(member);
            next.run(request).await
        }
        Ok(None) => {
            warn!(address = %visitor.address, "a wrong admin token");
            let why = "that is not the admin token, which is in the file admin.token of the server's --data, nor a current teaching assistant's";
            ApiError::NotSignedIn(why.to_owned()).into_response()
        }
        Err(refusal) => refusal.into_response(),
    }
}

/// A token comes with no user name, so the first half of a long one serves as that. It tells the
/// admin from a guesser at the same address, and the other half is still under the limit.
fn token_name(token: &str) -> Option<&str> {
    token.get(..HALF_A_TOKEN).filter(|_| token.len() >= 2 * HALF_A_TOKEN)
}

/// Who is guessing, as far as the server can tell.
#[derive(PartialEq, Eq, Hash)]
struct Client {
    network: IpAddr,
    /// The hash of what tells this client from others at its address, such as its user name.
    name_hash: String,
}

impl Client {
    fn new(address: IpAddr, name: &str) -> Self {
        Self { network: network(address), name_hash: hash_token(name) }
    }
}

/// The part of an address that its user cannot choose: all of IPv4's, and the first half of IPv6's.
fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

/// Limits how many wrong guesses at a secret are answered.
///
/// Past the limit a guess is refused even if it is right, or a guesser would still learn which one
/// is. So that a guesser cannot lock others out, each address has an allowance of its own, and so
/// has each client that has signed in. A right guess costs nothing.
pub(super) struct GuessLimiter {
    kind: &'static str,
    known_clients: HashMap<Client, TokenBucket>,
    addresses: HashMap<IpAddr, TokenBucket>,
    all_addresses: TokenBucket,
}

impl GuessLimiter {
    /// `kind` is what a refusal calls the secrets, such as "passwords".
    pub(super) fn new(kind: &'static str) -> Self {
        let all_addresses = TokenBucket::new(FOR_ALL_ADDRESSES);
        Self { kind, known_clients: HashMap::new(), addresses: HashMap::new(), all_addresses }
    }

    /// Gives back `is_right`, if the client with this address and name may still guess.
    pub(super) fn judge(
        &mut self,
        address: IpAddr,
        name: &str,
        is_right: bool,
    ) -> Result<bool, ApiError> {
        let client = Client::new(address, name);
        let cost = if is_right { 0.0 } else { 1.0 };
        // A whole class may give one user name, so a known client still has its address's allowance too.
        if let Some(own) = self.known_clients.get_mut(&client)
            && own.wait().is_zero()
        {
            own.take(cost);
            return Ok(is_right);
        }
        let shared = allowance_for(&mut self.addresses, client.network, FOR_AN_ADDRESS);
        let wait = shared.wait().max(self.all_addresses.wait());
        if !wait.is_zero() {
            let (kind, seconds) = (self.kind, wait.as_secs_f64().ceil());
            let why = format!("too many wrong {kind} have been tried; try again in {seconds} s");
            return Err(ApiError::TooMany(why, wait));
        }
        shared.take(cost);
        self.all_addresses.take(cost);
        if is_right {
            self.remember(client);
        }
        Ok(is_right)
    }

    /// Treats the client as one that has signed in.
    fn remember(&mut self, client: Client) {
        allowance_for(&mut self.known_clients, client, FOR_A_KNOWN_CLIENT);
    }
}

/// The allowance of `key`, which is added if it is new. A table that is full starts again.
fn allowance_for<K: Eq + Hash>(
    table: &mut HashMap<K, TokenBucket>,
    key: K,
    rate: Rate,
) -> &mut TokenBucket {
    if table.len() >= MOST_REMEMBERED && !table.contains_key(&key) {
        table.clear();
    }
    table.entry(key).or_insert_with(|| TokenBucket::new(rate))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guesser_cannot_choose_its_address() {
        for (peer, forwarded, counted_as) in [
            ("192.0.2.1", "192.0.2.9", "192.0.2.1"),
            ("127.0.0.1", "192.0.2.9, 192.0.2.1", "192.0.2.1"),
            ("::ffff:127.0.0.1", "::ffff:192.0.2.1", "192.0.2.1"),
            ("127.0.0.1", "nonsense", "127.0.0.1"),
            ("2001:db8:0:1:2:3:4:5", "", "2001:db8:0:1::"),
        ] {
            let mut headers = HeaderMap::new();
            headers.insert("x-forwarded-for", forwarded.parse().expect("it is a header"));
            let peer = peer.parse().expect("it is an address");
            assert_eq!(network(sender(peer, &headers)).to_string(), counted_as);
        }
    }
}
