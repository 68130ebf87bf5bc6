//! Uploads and downloads.

use axum::{
    body::{Body, Bytes},
    extract::{FromRequest, Request, State},
    http::header,
    response::{IntoResponse, NoContent, Response},
};
use futures_util::{Stream, StreamExt, stream};
use multer::{Constraints, Field, Multipart, SizeLimit};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{
    attachment::FileDownload,
    conversation::{FileService, IncomingFile},
    error::{Error, Result},
    http::{
        extractors::{PathId, read_content_length},
        response::JsonResponse,
        state::Service,
    },
    limits,
    types::{Attachment, Caller},
};

const FILE_FIELD: &str = "file";
/// The size of a form apart from its file.
const MAX_ENVELOPE_BYTES: u64 = 64 * 1024;
const FILE_NAME_ESCAPES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// An unread form with one file.
pub(in crate::http) struct UploadForm(Request);

impl<S: Sync> FromRequest<S> for UploadForm {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        Ok(Self(request))
    }
}

pub(in crate::http) struct FileResponse(FileDownload);

impl IntoResponse for FileResponse {
    fn into_response(self) -> Response {
        let FileDownload { file, chunks } = self.0;
        let is_unsafe = |character: char| !character.is_ascii_alphanumeric() && !" .-_()".contains(character);
        let ascii_name = file.file_name.replace(is_unsafe, "_");
        let encoded_name = utf8_percent_encode(&file.file_name, FILE_NAME_ESCAPES);
        let disposition = format!("attachment; filename=\"{ascii_name}\"; filename*=UTF-8''{encoded_name}");
        let content_headers = [
            (header::CONTENT_TYPE, file.media_type),
            (header::CONTENT_LENGTH, file.size.to_string()),
            (header::CONTENT_DISPOSITION, disposition),
        ];
        let security_headers = [
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'"),
            (header::CACHE_CONTROL, "no-store"),
        ];
        (content_headers, security_headers, Body::from_stream(chunks)).into_response()
    }
}

pub(in crate::http) async fn upload_file(
    State(files): Service<FileService>,
    caller: Caller,
    UploadForm(request): UploadForm,
) -> Result<JsonResponse<Attachment, 201>> {
    files.upload_file(caller, open_form_file(request)).await.map(JsonResponse::new)
}

pub(in crate::http) async fn download_file(
    State(files): Service<FileService>,
    caller: Caller,
    PathId { id }: PathId,
) -> Result<FileResponse> {
    files.download_file(&caller, &id).await.map(FileResponse)
}

pub(in crate::http) async fn delete_file(
    State(files): Service<FileService>,
    caller: Caller,
    PathId { id }: PathId,
) -> Result<NoContent> {
    files.delete_file(&caller, &id).await.map(|()| NoContent)
}

/// Reads the form up to the start of its file.
async fn open_form_file(request: Request) -> Result<IncomingFile> {
    let content_type = request.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let boundary = content_type.and_then(|value| multer::parse_boundary(value).ok()).ok_or_else(build_form_error)?;
    let declared_size = read_content_length(request.headers()).map(|length| length as u64);
    let max_form_bytes = 2 * (limits::MAX_UPLOAD_BYTES as u64 + MAX_ENVELOPE_BYTES);
    let size_limit =
        SizeLimit::new().whole_stream(max_form_bytes).per_field(MAX_ENVELOPE_BYTES).for_field(FILE_FIELD, u64::MAX);
    let chunks = yield_between_chunks(request.into_body());
    let mut form = Multipart::with_constraints(chunks, boundary, Constraints::new().size_limit(size_limit));

    let field = find_file_field(&mut form).await?.ok_or_else(build_form_error)?;
    // Browsers escape a quote in a file name in this way.
    let name = field.file_name().unwrap_or_default().replace("%22", "\"");
    Ok(IncomingFile { name, declared_size, chunks: stream_field(field, form).boxed() })
}

async fn find_file_field(form: &mut Multipart<'static>) -> Result<Option<Field<'static>>> {
    while let Some(field) = form.next_field().await.map_err(build_multipart_error)? {
        if field.name() == Some(FILE_FIELD) {
            return Ok(Some(field));
        }
    }
    Ok(None)
}

/// Streams the file, and then fails if the form has a second one.
fn stream_field(field: Field<'static>, form: Multipart<'static>) -> impl Stream<Item = Result<Bytes>> + Send {
    stream::try_unfold((field, form), async |(mut field, mut form)| {
        if let Some(chunk) = field.chunk().await.map_err(build_multipart_error)? {
            return Ok(Some((chunk, (field, form))));
        }
        drop(field);
        match find_file_field(&mut form).await {
            Ok(Some(_)) => Err(build_form_error()),
            Ok(None) | Err(_) => Ok(None),
        }
    })
}

/// The parser buffers all ready chunks before it returns any, which for a fast client would be the whole file. The yield
/// follows each chunk, because the parser fails if the body's end arrives together with a first chunk that it waited for.
fn yield_between_chunks(body: Body) -> impl Stream<Item = Result<Bytes, axum::Error>> + Send {
    stream::unfold((body.into_data_stream(), false), async |(mut chunks, has_started)| {
        if has_started {
            tokio::task::yield_now().await;
        }
        Some((chunks.next().await?, (chunks, true)))
    })
}

fn build_form_error() -> Error {
    Error::invalid("Send `multipart/form-data`, with one file in the field `file`")
}

fn build_multipart_error(error: multer::Error) -> Error {
    Error::invalid(format!("The upload is incomplete or not a valid form: {error}"))
}
