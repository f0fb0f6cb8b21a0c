//! What every post goes through: it acts once, and only if its page would still show the same preview.

use axum::{
    extract::Request,
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use tracing::Instrument;

use super::{
    frame::{DONE, Frame, REPEATED},
    pages::Pages,
    pin::Pin,
    receipt::Receipt,
};
use crate::{
    domain::error::{Code, Error, Result},
    service::identity::form_posts::FormPost,
};

/// What a post says of itself, in hidden fields.
pub struct Posting {
    pub post: FormPost,
    /// The address of the page that the form was on.
    pub page: Option<String>,
    pub pin: Option<Pin>,
}

fn redirect(post: &FormPost, done: &Receipt, is_repeat: bool) -> Response {
    let repeat = if is_repeat { format!("&{REPEATED}=true") } else { String::new() };
    Redirect::to(&format!("{}?{DONE}={}{repeat}", done.page, post.id)).into_response()
}

/// In a task of its own: a second click cuts the first request off, and then waits for its answer.
pub async fn act_once(pages: Pages, frame: Frame, posting: Posting, request: Request, next: Next) -> Result<Response> {
    let tasks = pages.app.writes.clone();
    let act = async move {
        let (app, post) = (&pages.app, &posting.post);
        if let Some(first) = post.claim::<Receipt>(app).await? {
            return Ok(redirect(post, &first.answer, true));
        }
        let answer = match check_preview(&pages, &frame, &posting).await {
            Ok(()) => next.run(request).await,
            Err(error) => error.into_response(),
        };
        let Some(done) = answer.extensions().get::<Receipt>() else {
            // If this fails, the database is away, and `answer` says so.
            let _ = post.release(app).await;
            return Ok(answer);
        };
        post.finish(app, done).await.map_err(|error| Error {
            detail: "The form has acted, but its answer is lost. Do not send it again.".into(),
            ..error
        })?;
        Ok(redirect(post, done, false))
    };
    tasks.spawn(act.in_current_span()).await.map_err(Error::internal)?
}

async fn check_preview(pages: &Pages, frame: &Frame, posting: &Posting) -> Result<()> {
    let Some(seen) = &posting.pin else { return Ok(()) };
    let page = pages.show(frame, posting.page.as_deref().unwrap_or_default(), None).await;
    if let Some(error) = page.extensions().get::<Error>().filter(|_| page.status().is_server_error()) {
        return Err(error.clone());
    }
    let now = page.extensions().get::<Pin>();
    let stamps = now.map_or(Ok(()), |now| seen.stamps.check_all(&now.stamps));
    let detail = match stamps {
        Err(error) => error.detail,
        Ok(()) if now.is_some_and(|now| now.digest == seen.digest) => return Ok(()),
        Ok(()) => "What the preview showed has changed. Look again.".to_owned(),
    };
    Err(Error::new(Code::HeadMoved, format!("Nothing was done. {detail}")))
}
