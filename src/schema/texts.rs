//! Holds schemas as text. A log may have a new schema in every request, and those are so alike that the older
//! ones are worth compressing.

const PAGE_BYTES: usize = 32 << 10;
/// The newest pages stay uncompressed, since their rows are still being validated.
const PLAIN_PAGES: usize = 64;

/// Where a text is.
#[derive(Clone, Copy)]
pub struct TextPlace {
    page: u32,
    start: u32,
    pub length: u32,
}

enum Page {
    Plain(Vec<u8>),
    Compressed(Box<[u8]>),
}

#[derive(Default)]
pub struct SchemaTexts {
    pages: Vec<Page>,
    /// The page that was decompressed last. Reports go through rows in order, so it is often wanted again.
    opened: Option<(u32, Vec<u8>)>,
}

impl SchemaTexts {
    pub fn add(&mut self, text: &str) -> TextPlace {
        if let Some(Page::Plain(page)) = self.pages.last_mut().filter(|page| page.has_room_for(text)) {
            let start = page.len() as u32;
            page.extend(text.as_bytes());
            return TextPlace { page: self.pages.len() as u32 - 1, start, length: text.len() as u32 };
        }
        self.pages.push(Page::Plain(Vec::with_capacity(PAGE_BYTES.max(text.len()))));
        if let Some(old) = self.pages.len().checked_sub(PLAIN_PAGES + 1) {
            self.pages[old].compress();
        }
        self.add(text)
    }

    pub fn get(&mut self, place: TextPlace) -> String {
        let page = match &self.pages[place.page as usize] {
            Page::Plain(page) => page,
            Page::Compressed(bytes) => {
                self.opened.take_if(|(page, _)| *page != place.page);
                let open = || (place.page, zstd::decode_all(&**bytes).expect("it was compressed here"));
                &self.opened.get_or_insert_with(open).1
            }
        };
        String::from_utf8_lossy(&page[place.start as usize..][..place.length as usize]).into_owned()
    }
}

impl Page {
    fn has_room_for(&self, text: &str) -> bool {
        matches!(self, Self::Plain(page) if page.capacity() - page.len() >= text.len())
    }

    fn compress(&mut self) {
        if let Self::Plain(page) = self
            && let Ok(bytes) = zstd::bulk::compress(page, 1)
        {
            *self = Self::Compressed(bytes.as_slice().into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_come_back_whole_from_compressed_pages() {
        let mut texts = SchemaTexts::default();
        let text = |number: usize| format!("é{number}").repeat(if number == 7 { PAGE_BYTES } else { 500 });
        let places: Vec<_> = (0..1500).map(|number| texts.add(&text(number))).collect();
        assert!(matches!(texts.pages[..3], [Page::Compressed(_), Page::Compressed(_), Page::Compressed(_)]));
        for number in [0, 7, 1, 1499, 8, 700] {
            assert_eq!(texts.get(places[number]), text(number));
        }
    }
}
