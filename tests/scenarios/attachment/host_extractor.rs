//! `Builder::text_extractor`: a host's OCR, next to the built-in extractor.

use std::{
    fs,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use ai_runtime::{Ai, Document, Error, ErrorCode, ExtractError, Provider, TextExtractor, prelude::*, testing};
use axum::{Router, body::Bytes, routing::post};

use super::extraction::get_sample_path;
use crate::support::{
    assert_contains, create_owner,
    mock_provider::{DONE, MockProvider, format_text_delta, format_tool_call},
    protocol::build_error_response,
    serve, wait_until,
};

/// Return the text of an attached file.
#[ai_tool(read, module = "ocr")]
async fn read_file(files: &Attachments, file_id: String) -> ToolResult<String> {
    files.text(&file_id).await
}

/// Reads scans.
#[ai_agent(module = "ocr", tools = [read_file], accepts = [image, pdf, file])]
fn reader() -> &'static str {
    ""
}

/// Sends images and PDFs to an OCR service. Some file names select another behaviour.
struct OcrExtractor {
    service_url: String,
    /// The name and media type of each document that it received.
    calls: Arc<Mutex<Vec<String>>>,
}

impl TextExtractor for OcrExtractor {
    async fn extract_text(&self, document: &Document) -> Result<Option<String>, ExtractError> {
        self.calls.lock().unwrap().push(format!("{} {}", document.file_name(), document.media_type()));
        match document.file_name().split('.').next().unwrap() {
            "decline" => return Ok(None),
            "blank" => return Ok(Some(" \n".to_owned())),
            "long" => return Ok(Some("A line\r\n".repeat(100_000))),
            "encrypted" => return Err(ExtractError::Encrypted),
            "outage" => return Err(ExtractError::unavailable("secret cause")),
            "panic" => panic!("secret cause"),
            "await_forever" => std::future::pending().await,
            "block" => std::thread::sleep(Duration::from_secs(20)),
            _ => {}
        }
        let request = reqwest::Client::new().post(&self.service_url).body(document.bytes().clone());
        let response = request.send().await.map_err(ExtractError::unavailable)?;
        response.text().await.map(Some).map_err(ExtractError::unavailable)
    }
}

struct OcrApp {
    mock: MockProvider,
    ai: Ai,
    extractor_calls: Arc<Mutex<Vec<String>>>,
}

impl OcrApp {
    async fn with_text_only_model() -> Self {
        Self::new(|mock| Provider::new("deepseek").base_url(&mock.url)).await
    }

    async fn with_vision_model() -> Self {
        Self::new(MockProvider::create_provider).await
    }

    async fn new(create_provider: impl FnOnce(&MockProvider) -> Provider) -> Self {
        let service = Router::new().route("/", post(async |body: Bytes| format!("OCR of {} bytes", body.len())));
        let extractor_calls = Arc::new(Mutex::new(Vec::new()));
        let extractor = OcrExtractor { service_url: serve(service).await, calls: extractor_calls.clone() };
        let mock = MockProvider::start().await;
        let builder = testing::builder().agent::<reader>().provider(create_provider(&mock)).text_extractor(extractor);
        Self { ai: builder.build().await.unwrap(), mock, extractor_calls }
    }

    /// Returns the id of the new conversation.
    async fn send_file(&self, file_name: &str, bytes: impl Into<Vec<u8>>) -> Result<String, Error> {
        let answer = self.ai.agent::<reader>(&create_owner()).attach(file_name, bytes.into()).ask("Read it").await?;
        Ok(answer.conversation_id)
    }

    async fn continue_conversation(&self, conversation_id: &str) {
        self.ai.agent::<reader>(&create_owner()).conversation(conversation_id).ask("Again").await.unwrap();
    }

    fn get_last_request_text(&self) -> String {
        json!(self.mock.get_last_messages()).to_string()
    }

    fn get_extractor_calls(&self) -> Vec<String> {
        self.extractor_calls.lock().unwrap().clone()
    }
}

fn read_sample(name: &str) -> Vec<u8> {
    fs::read(get_sample_path(name)).unwrap()
}

fn format_ocr_text(bytes: &[u8]) -> String {
    format!("OCR of {} bytes", bytes.len())
}

#[tokio::test]
async fn scanned_pdf_and_image_reach_a_text_only_model_and_are_extracted_once() {
    let app = OcrApp::with_text_only_model().await;
    // The last is larger than the prefix that the built-in extractor loads.
    let files = [
        ("scan.pdf", read_sample("refused/scanned.pdf")),
        ("photo.png", read_sample("dot.png")),
        ("fax.tiff", vec![0; 1_000_000]),
    ];
    for (file_name, bytes) in files {
        let conversation_id = app.send_file(file_name, bytes.clone()).await.unwrap();
        assert_contains(app.get_last_request_text(), &format_ocr_text(&bytes));
        app.continue_conversation(&conversation_id).await;
        assert_contains(app.get_last_request_text(), &format_ocr_text(&bytes));
    }
    let expected_calls = ["scan.pdf application/pdf", "photo.png image/png", "fax.tiff application/octet-stream"];
    assert_eq!(app.get_extractor_calls(), expected_calls);
}

#[tokio::test]
async fn declined_file_is_handled_as_without_a_host_extractor() {
    let app = OcrApp::with_text_only_model().await;
    app.send_file("decline.csv", "item,price").await.unwrap();
    assert_contains(app.get_last_request_text(), "item,price");
    let pdf_error = app.send_file("decline.pdf", read_sample("refused/scanned.pdf")).await.unwrap_err();
    assert_contains(pdf_error, "has no text, as if it were scanned");
    let image_error = app.send_file("decline.png", read_sample("dot.png")).await.unwrap_err();
    assert_contains(image_error, "cannot be seen by this model");
    assert_eq!(app.get_extractor_calls().len(), 3);
}

#[tokio::test]
async fn image_is_extracted_only_after_the_model_rejects_it() {
    let app = OcrApp::with_vision_model().await;
    let image = read_sample("dot.png");
    let conversation_id = app.send_file("earlier.png", image.clone()).await.unwrap();
    assert_contains(app.get_last_request_text(), "data:image/png");
    assert_eq!(app.get_extractor_calls().len(), 0);

    app.mock.enqueue_response(build_error_response(400, "This model does not support image input"));
    app.continue_conversation(&conversation_id).await;
    assert_contains(app.get_last_request_text(), &format_ocr_text(&image));
    assert_eq!(app.get_extractor_calls(), ["earlier.png image/png"]);
}

#[tokio::test]
async fn extractor_outage_for_an_earlier_image_does_not_fail_the_turn() {
    let app = OcrApp::with_vision_model().await;
    let conversation_id = app.send_file("outage.png", read_sample("dot.png")).await.unwrap();
    app.mock.enqueue_response(build_error_response(400, "This model does not support image input"));
    app.continue_conversation(&conversation_id).await;
    assert_contains(app.get_last_request_text(), "[You cannot be shown this file.]");
}

#[tokio::test]
async fn tool_gets_the_text_of_the_host_extractor() {
    let app = OcrApp::with_vision_model().await;
    let image = read_sample("dot.png");
    app.mock.enqueue_response(format_tool_call("ocr__read_file", r#"{"file_id":"photo.png"}"#) + DONE);
    app.mock.enqueue_response(format_text_delta("Done") + DONE);
    app.send_file("photo.png", image.clone()).await.unwrap();
    assert_contains(app.get_last_request_text(), &format_ocr_text(&image));
}

#[tokio::test]
async fn extractor_errors_name_the_file_and_hide_their_cause() {
    let app = OcrApp::with_text_only_model().await;
    let cases = [
        ("outage.png", ErrorCode::StoreUnavailable, "cannot be read at the moment: try again"),
        ("panic.png", ErrorCode::StoreUnavailable, "cannot be read at the moment: try again"),
        ("encrypted.png", ErrorCode::ValidationError, "is protected by a password"),
        ("blank.png", ErrorCode::AttachmentTypeNotAccepted, "cannot be seen by this model, and has no text"),
    ];
    for (file_name, expected_code, expected_reason) in cases {
        let error = app.send_file(file_name, read_sample("dot.png")).await.unwrap_err();
        assert_eq!(error.code(), expected_code, "{file_name}");
        assert!(!error.to_string().contains("secret"), "{error}");
        assert_contains(error, &format!("`{file_name}` {expected_reason}"));
    }
    assert_eq!(app.mock.requests().len(), 0);
}

#[tokio::test]
async fn extracted_text_is_normalized_and_truncated() {
    let app = OcrApp::with_text_only_model().await;
    app.send_file("long.png", read_sample("dot.png")).await.unwrap();
    let message = app.mock.get_last_messages()[0]["content"].take();
    let text = message.as_str().unwrap();
    assert_contains(text, "A line\nA line\n[The file is cut here. The rest is left out.]");
    assert!(text.len() < 66_000, "{}", text.len());
}

#[tokio::test]
async fn timeout_and_concurrency_limit_apply_to_an_extractor_that_awaits_or_blocks() {
    let app = OcrApp::with_text_only_model().await;
    let started_at = Instant::now();
    let send_third_file = async {
        wait_until("two extractions", async || app.get_extractor_calls().len() == 2).await;
        app.send_file("third.txt", "text").await.unwrap();
        started_at.elapsed()
    };
    let (awaiting_result, blocking_result, third_duration) =
        tokio::join!(app.send_file("await_forever.txt", "text"), app.send_file("block.txt", "text"), send_third_file);
    assert_contains(awaiting_result.unwrap_err(), "took more than 10s");
    assert_contains(blocking_result.unwrap_err(), "took more than 10s");
    assert!(third_duration >= Duration::from_secs(10), "{third_duration:?}");
}
