use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::thread::JoinHandle;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::*;

const LOOPBACK: &str = "127.0.0.1";

type Authority = CertifiedIssuer<'static, KeyPair>;

/// Every cluster's CA has the same name, so only its key tells one from another.
fn authority() -> Authority {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "kubernetes");
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

fn endpoint(port: u16, trusted: &[&Authority]) -> Endpoint {
    let bundle: String = trusted.iter().map(|authority| authority.pem()).collect();
    let endpoint = Endpoint::new(&format!("https://{LOOPBACK}:{port}"), &STANDARD.encode(bundle)).unwrap();
    Endpoint { proxy: None, ..endpoint }
}

/// Answers one request with `status`, as `name`. The thread returns the request's head.
fn serve(issuer: &Authority, name: &str, status: u16) -> (u16, JoinHandle<String>) {
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new([name.to_owned()]).unwrap().signed_by(&key, issuer).unwrap();
    let config = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.der().clone()], PrivatePkcs8KeyDer::from(key.serialize_der()).into())
        .unwrap();
    let listener = TcpListener::bind((LOOPBACK, 0)).unwrap();
    let port = listener.local_addr().unwrap().port();
    let server = std::thread::spawn(move || {
        let mut stream =
            StreamOwned::new(ServerConnection::new(Arc::new(config)).unwrap(), listener.accept().unwrap().0);
        let lines = BufReader::new(&mut stream).lines().map_while(io::Result::ok);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        if !head.is_empty() {
            write!(stream, "HTTP/1.1 {status} Status\r\ncontent-length: 0\r\n\r\n").unwrap();
        }
        head.join("\n")
    });
    (port, server)
}

#[tokio::test]
async fn a_healthy_server_is_probed_without_a_token() {
    let ca = authority();
    let (port, server) = serve(&ca, LOOPBACK, 200);
    assert_eq!(endpoint(port, &[&ca]).probe().await.unwrap(), None);
    let head = server.join().unwrap();
    assert!(head.starts_with("GET /healthz "), "{head}");
    assert!(!head.to_lowercase().contains("authorization"), "{head}");
}

#[tokio::test]
async fn either_ca_of_a_rotation_is_trusted() {
    let (old, new) = (authority(), authority());
    for issuer in [&old, &new] {
        let (port, _) = serve(issuer, LOOPBACK, 200);
        assert_eq!(endpoint(port, &[&old, &new]).probe().await.unwrap(), None);
    }
}

#[tokio::test]
async fn another_clusters_ca_is_refused_before_any_request() {
    let (port, server) = serve(&authority(), LOOPBACK, 200);
    let endpoint = endpoint(port, &[&authority()]);
    let outage = endpoint.probe().await.unwrap().unwrap();
    assert!(matches!(outage, Outage::Certificate(_)), "{outage:?}");
    assert!(endpoint.explain(&outage).contains("does not check against the cluster's CA"));
    assert_eq!(server.join().unwrap(), "");
}

#[tokio::test]
async fn a_certificate_for_another_name_is_refused() {
    let ca = authority();
    let (port, server) = serve(&ca, "other.invalid", 200);
    let outage = endpoint(port, &[&ca]).probe().await.unwrap();
    assert!(matches!(&outage, Some(Outage::Certificate(why)) if why.contains("other.invalid")), "{outage:?}");
    assert_eq!(server.join().unwrap(), "");
}

#[tokio::test]
async fn only_200_is_healthy() {
    let ca = authority();
    for status in [204, 302, 401, 500] {
        let (port, _) = serve(&ca, LOOPBACK, status);
        assert_eq!(endpoint(port, &[&ca]).probe().await.unwrap(), Some(Outage::Status(status)));
    }
}

#[tokio::test]
async fn a_closed_port_is_told_from_a_silent_one() {
    let ca = authority();
    // Bound, so that nothing else takes the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let endpoint = endpoint(socket.local_addr().unwrap().port(), &[&ca]);
    assert_eq!(endpoint.probe().await.unwrap(), Some(Outage::Refused));
    let _never_accepting = socket.listen(1).unwrap();
    assert_eq!(endpoint.probe().await.unwrap(), Some(Outage::TimedOut));
}

#[test]
fn a_failed_lookup_is_named_as_dns() {
    let failure = |text: &str| kube::Error::Service(Box::new(io::Error::other(text.to_owned())));
    assert_eq!(Outage::of(&failure("dns error")), Outage::Dns);
    assert!(matches!(Outage::of(&failure("tcp connect error")), Outage::Other(_)));
    assert_eq!(endpoint(1, &[&authority()]).explain(&Outage::Dns), "DNS has no address for 127.0.0.1");
}

#[test]
fn an_endpoint_needs_https_and_a_ca() {
    let ca = STANDARD.encode(authority().pem());
    assert!(Endpoint::new("https://cluster.invalid", &ca).is_ok());
    assert!(Endpoint::new("http://cluster.invalid", &ca).is_err());
    for useless in ["", "not base64!", &STANDARD.encode("no certificate")] {
        assert!(Endpoint::new("https://cluster.invalid", useless).is_err(), "{useless:?}");
    }
}

#[test]
fn a_proxy_keeps_its_password_and_its_exceptions() {
    let proxies = Matcher::builder().https("http://me:p%40ss@proxy.invalid:3128").no(".inside.invalid").build();
    let proxy = |url| proxy_for(&proxies, &Uri::from_static(url));
    assert_eq!(proxy("https://cluster.invalid").unwrap().authority().unwrap(), "me%3Ap%40ss@proxy.invalid:3128");
    assert_eq!(proxy("https://cluster.inside.invalid"), None);
}
