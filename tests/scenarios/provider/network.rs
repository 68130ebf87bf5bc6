//! TLS roots, proxies and name resolution.

use std::{net::Ipv4Addr, sync::Arc};

use ai_runtime::{Provider, prelude::*, testing::Client};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{ServerConfig, crypto::aws_lc_rs},
};

use super::{create_builder, create_client, helper};
use crate::support::{
    assert_contains, create_owner,
    mock_provider::{DONE, MockProvider, format_text_delta},
};

#[tokio::test]
async fn a_private_certificate_authority_is_trusted_only_when_configured() {
    let mock = MockProvider::start().await;
    let certified_key = rcgen::generate_simple_self_signed(["models.test".to_owned()]).unwrap();
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config =
        config.with_single_cert(vec![certified_key.cert.der().clone()], certified_key.signing_key.into()).unwrap();
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let upstream_address = mock.url.replace("http://", "");
    tokio::spawn(async move {
        loop {
            if let Ok(mut tls_stream) = acceptor.accept(listener.accept().await.unwrap().0).await {
                tokio::io::copy_bidirectional(
                    &mut tls_stream,
                    &mut TcpStream::connect(&upstream_address).await.unwrap(),
                )
                .await
                .ok();
            }
        }
    });
    let create_tls_builder = || {
        let builder =
            create_builder(Provider::compatible(format!("https://models.test:{port}/v1"), "m")).provider_retries(0);
        builder.resolver(async |_| Ok(vec![Ipv4Addr::LOCALHOST.into()]))
    };
    assert_contains(
        &create_client(create_tls_builder()).await.chat(helper::ID, "Go").await.unwrap().errors[0],
        "certificate",
    );
    assert!(mock.requests().is_empty());

    mock.enqueue_response(format_text_delta("Trusted") + DONE);
    let trusting_client = create_client(create_tls_builder().root_certificates(certified_key.cert.pem())).await;
    assert_eq!(trusting_client.chat(helper::ID, "Go").await.unwrap().text, "Trusted");
    assert_contains(create_tls_builder().root_certificates("no PEM").build().await.unwrap_err(), "AI_CA_FILE");
}

#[tokio::test]
async fn requests_use_the_proxy_and_a_tenant_cannot_reach_a_private_address_through_it() {
    let proxy = MockProvider::start().await;
    let is_private = Arc::new(std::sync::atomic::AtomicBool::new(false));
    let resolver_flag = is_private.clone();
    let builder = create_builder(Provider::compatible("http://models.test/v1", "m"))
        .proxy(&proxy.url)
        .secret_key("0123456789abcdef");
    let get_address =
        move || if resolver_flag.load(std::sync::atomic::Ordering::SeqCst) { [127, 0, 0, 1] } else { [203, 0, 113, 7] };
    let ai = builder.resolver(move |_| std::future::ready(Ok(vec![get_address().into()]))).build().await.unwrap();
    let client = Client::new(&ai, create_owner());
    let admin = Client::admin(&ai, create_owner());
    client.chat(helper::ID, "Go").await.unwrap();
    admin
        .put("/settings", json!({ "enabled": true, "provider": "compatible", "baseUrl": "http://tenant.test/v1" }))
        .await;
    client.chat(helper::ID, "Go").await.unwrap();

    is_private.store(true, std::sync::atomic::Ordering::SeqCst);
    assert_contains(&client.chat(helper::ID, "Go").await.unwrap().errors[0], "private or loopback");
    let requested_urls: Vec<_> = proxy.requests().iter().map(|request| request.uri.to_string()).collect();
    assert_eq!(requested_urls, ["http://models.test/v1/chat/completions", "http://tenant.test/v1/chat/completions"]);
}
