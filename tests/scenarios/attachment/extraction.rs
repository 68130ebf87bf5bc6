//! Text extraction: what the model receives for a file. `tests/files/make.py` writes the samples.

use std::{
    fs,
    path::{Path, PathBuf},
};

use ai_runtime::{Ai, Provider, prelude::*, testing};

use crate::support::{assert_contains, create_owner, mock_provider::MockProvider};

/// Reads.
#[ai_agent(module = "reading", accepts = [image, pdf, file])]
fn reader() -> &'static str {
    ""
}

/// A model without media capabilities, which receives every file as text.
struct TextOnlyModel {
    mock: MockProvider,
    ai: Ai,
}

impl TextOnlyModel {
    async fn new() -> Self {
        let mock = MockProvider::start().await;
        let builder = testing::builder().agent::<reader>().provider(Provider::new("deepseek").base_url(&mock.url));
        Self { ai: builder.build().await.unwrap(), mock }
    }

    async fn extract_text(&self, name: &str, bytes: impl Into<Vec<u8>>) -> Result<String, ai_runtime::Error> {
        self.ai.agent::<reader>(&create_owner()).attach(name, bytes.into()).ask("").await?;
        let message = self.mock.get_last_messages()[0]["content"].take();
        Ok(message.as_str().unwrap().split_once(">\n").unwrap().1.strip_suffix("\n</file>\n\n").unwrap().to_owned())
    }

    async fn extract_file(&self, path: &Path) -> Result<String, ai_runtime::Error> {
        self.extract_text(path.file_name().unwrap().to_str().unwrap(), fs::read(path).unwrap()).await
    }
}

pub(crate) fn get_sample_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("files").join(name)
}

fn list_samples(directory: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(get_sample_path(directory)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().unwrap() != "txt").collect()
}

/// Returns the file name up to its first `-` or `.`: `book` for `book-1904.xlsx`.
fn get_base_name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap().split(['-', '.']).next().unwrap()
}

#[tokio::test]
async fn documents_are_extracted_regardless_of_their_file_name() {
    let model = TextOnlyModel::new().await;
    let samples = list_samples("readable");
    assert_eq!(samples.len(), 12);
    for path in samples {
        let text = model.extract_file(&path).await.unwrap() + "\n";
        assert_eq!(
            text,
            fs::read_to_string(path.with_file_name(get_base_name(&path)).with_extension("txt")).unwrap(),
            "{path:?}"
        );
        assert_eq!(model.extract_text("DOWNLOAD", fs::read(&path).unwrap()).await.unwrap() + "\n", text, "{path:?}");
    }
}

#[tokio::test]
async fn text_is_decoded_from_every_encoding_under_any_file_name() {
    let model = TextOnlyModel::new().await;
    let text = "Kunde;Größe;Preis\nMüller & Söhne;groß;12,50 €\nCafé “Zürich”;klein;3 €";
    let crlf_text = text.replace('\n', "\r\n") + "\r\n";
    let encode_utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{crlf_text}").encode_utf16().flat_map(to_bytes).collect::<Vec<_>>()
    };
    let windows_1252 = crlf_text.chars().map(|character| {
        [('€', 0x80), ('“', 0x93), ('”', 0x94)]
            .iter()
            .find(|(special, _)| *special == character)
            .map_or(character as u8, |(_, byte)| *byte)
    });
    let encodings = [
        ("a.csv", text.into()),
        ("A.CSV", format!("\u{feff}{crlf_text}").into()),
        ("export.xls", encode_utf16(u16::to_le_bytes)),
        ("a", encode_utf16(u16::to_be_bytes)),
        ("a.md", windows_1252.collect()),
        ("a.json", text.replace('\n', "\r").into()),
    ];
    for (name, bytes) in encodings {
        assert_eq!(model.extract_text(name, bytes).await.unwrap(), text, "{name}");
    }
    let cyrillic = "Клиент;Сумма заказа\nМагазин на углу;12";
    let bytes = cyrillic
        .chars()
        .map(|character| if character.is_ascii() { character as u8 } else { (character as u32 - 0x410 + 0xC0) as u8 });
    assert_eq!(model.extract_text("a.csv", bytes.collect::<Vec<_>>()).await.unwrap(), cyrillic);
    let legacy_encodings: [(&[u8], &str); 5] = [
        (b"Caf\xE9 Nero,\xA33.50\nTea,\xA312", "Café Nero,£3.50\nTea,£12"),
        (b"Card payment,\xA30.50\nTea,\xA312", "Card payment,£0.50\nTea,£12"),
        (b"size\n\xBD inch\n\xBE inch", "size\n½ inch\n¾ inch"),
        (
            b"miasto;uwagi\n\xA3\xF3d\x9F;p\xB3atno\x9C\xE6 got\xF3wk\xB9\nGda\xF1sk;zam\xF3wienie z\xB3o\xBFone",
            "miasto;uwagi\nŁódź;płatność gotówką\nGdańsk;zamówienie złożone",
        ),
        (b"\x96\xBC\x91\x4F,\x8F\x5A\x8F\x8A\n\x8E\x52\x93\x63,\x93\x8C\x8B\x9E", "名前,住所\n山田,東京"),
    ];
    for (bytes, text) in legacy_encodings {
        assert_eq!(model.extract_text("a.csv", bytes).await.unwrap(), text);
    }
    assert_eq!(model.extract_text("gifts.csv", "GIFT,PRICE").await.unwrap(), "GIFT,PRICE");
    assert_eq!(model.extract_text("gifts.log", "GIFT,PRICE").await.unwrap(), "GIFT,PRICE");
}

#[tokio::test]
async fn a_long_file_is_truncated_at_a_line_with_a_note_and_a_workbook_keeps_every_sheet() {
    let model = TextOnlyModel::new().await;
    let text = model.extract_text("long.txt", "é😀 12345\n".repeat(100_000)).await.unwrap();
    assert!(text.len() <= 65_536);
    assert!(text.ends_with("é😀 12345\n[The file is cut here. The rest is left out.]"));
    for (name, expected_suffix) in [
        ("long.xlsx", "x\n[This sheet is cut here.]\n\n## Sheet: Last\nstill here"),
        ("repeated.ods", "here.]\n\n## Sheet: Last"),
    ] {
        let text = model.extract_file(&get_sample_path(name)).await.unwrap();
        assert!((60_000..=65_536).contains(&text.len()), "{}", &text[text.len() - 100..]);
        assert!(text.ends_with(expected_suffix), "{}", &text[text.len() - 100..]);
    }
}

#[tokio::test]
async fn an_unreadable_file_is_rejected_with_its_name_and_the_cause() {
    let model = TextOnlyModel::new().await;
    let samples = list_samples("refused");
    assert_eq!(samples.len(), 14);
    for path in samples {
        let error = model.extract_file(&path).await.unwrap_err().to_string();
        let (prefix, cause) = error.split_once("` ").unwrap();
        assert_eq!(prefix, format!("The file `{}", path.file_name().unwrap().display()));
        assert_contains(cause, get_base_name(&path));
    }
    let mut rng = fastrand::Rng::with_seed(1);
    let random_bytes: Vec<u8> = std::iter::repeat_with(|| rng.u8(..)).take(5000).collect();
    let cases = [
        ("a.txt", Vec::new(), "is empty"),
        ("a.txt", b" \r\n".to_vec(), "is empty"),
        ("a.exe", random_bytes.clone(), "is of a type that cannot be read"),
        ("a.xls", random_bytes, "is damaged"),
        ("a.pdf", b"<html>Please sign in".to_vec(), "is damaged"),
        ("a.png", fs::read(get_sample_path("dot.png")).unwrap(), "cannot be seen by this model"),
    ];
    for (name, bytes, cause) in cases {
        assert_contains(model.extract_text(name, bytes).await.unwrap_err(), &format!("`{name}` {cause}"));
    }
    assert!(model.mock.requests().is_empty());
}

#[tokio::test]
async fn a_truncated_or_corrupted_file_is_extracted_or_rejected_by_name() {
    let model = TextOnlyModel::new().await;
    let mut rng = fastrand::Rng::with_seed(1);
    for path in list_samples("readable") {
        let original = fs::read(&path).unwrap();
        let name = path.file_name().unwrap().to_str().unwrap();
        assert_contains(model.extract_text(name, &original[..100]).await.unwrap_err(), &format!("`{name}` is damaged"));
        for _ in 0..15 {
            let mut bytes = original.clone();
            for _ in 0..4 {
                bytes[rng.usize(..original.len())] = rng.u8(..);
            }
            if let Err(error) = model.extract_text(name, bytes).await {
                assert_contains(error, name);
            }
        }
    }
}
