//! The verdict on a timeout: which fault a late seat gets, and how that is worded.
//!
//! `clock` decides that a seat is late.

use super::seat::{Presence, Request, RequestKind};
use crate::{Fault, Limits};

/// The fault for letting `request` expire, and that fault in words.
pub(super) fn verdict(request: &Request, presence: Presence, limits: Limits) -> (Fault, String) {
    let Limits { init_ms, turn_ms, overtime_ms, grace_ms, reconnect_ms } = limits;
    let (fault, mut detail) = if request.clock.is_held() {
        let detail = format!("lost its connection, and was away past its {reconnect_ms} ms");
        (Fault::Disconnected, detail)
    } else if presence == Presence::Away {
        let detail = "lost its connection, and was not back before its time ran out".to_owned();
        (Fault::Disconnected, detail)
    } else if request.kind == RequestKind::Ready {
        let detail = format!("sent no `ready` within {init_ms} ms and {grace_ms} ms of grace");
        (Fault::InitTimeout, detail)
    } else {
        let bank = if overtime_ms > 0 { ", with its overtime spent" } else { "" };
        let detail = format!("sent no `move` within {turn_ms} ms and {grace_ms} ms of grace{bank}");
        (Fault::TurnTimeout, detail)
    };
    if let Some(mistake) = &request.mistake {
        detail += &format!("; its last error was {mistake}");
    }
    (fault, detail)
}
