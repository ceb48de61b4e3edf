//! A body that gives the log a copy of each piece as it passes.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use hyper::body::{Body, Bytes, Frame, SizeHint};

use super::log::Tap;

pub struct Tee<B> {
    body: B,
    /// `None` once the body has ended.
    tap: Option<Tap>,
}

impl<B: Body> Tee<B> {
    pub fn new(body: B, tap: Tap) -> Self {
        let mut tee = Self { body, tap: Some(tap) };
        tee.finish_if(tee.body.is_end_stream(), None);
        tee
    }

    fn finish_if(&mut self, has_ended: bool, error: Option<String>) {
        self.tap.take_if(|_| has_ended).into_iter().for_each(|tap| tap.finish(error.clone()));
    }
}

impl<B: Body<Data = Bytes> + Unpin> Body for Tee<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<Result<Frame<Bytes>, B::Error>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx));
        match &frame {
            Some(Ok(frame)) => {
                self.tap.as_ref().zip(frame.data_ref()).into_iter().for_each(|(tap, bytes)| tap.add(bytes.clone()));
                // Nobody asks for more after the last piece of a body whose length is known.
                let has_ended = self.body.is_end_stream();
                self.finish_if(has_ended, None);
            }
            Some(Err(_)) => self.finish_if(true, Some("the connection broke before the body ended".into())),
            None => self.finish_if(true, None),
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
