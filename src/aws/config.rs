//! AWS settings from the environment, read as the AWS CLI reads them.

use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::sts::AssumeRoleProvider;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider, future};
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::{self, TlsContext, TrustStore, rustls_provider::CryptoMode};
use aws_smithy_http_client::{Builder, Connector};
use aws_smithy_runtime_api::client::http::SharedHttpClient;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::error::{Error, ErrorKind, Result};

pub(crate) async fn load_config(profile: Option<&str>, region: Option<&str>) -> Result<SdkConfig> {
    let mut loader = aws_config::defaults(BehaviorVersion::v2026_12_14());
    if let Some(region) = region {
        loader = loader.region(Region::new(region.to_owned()));
    }
    if let Some(path) = std::env::var_os("AWS_CA_BUNDLE").filter(|path| !path.is_empty()) {
        loader = loader.http_client(client_trusting(path.as_ref())?);
    }
    let Some(profile) = profile else {
        return Ok(loader.load().await);
    };
    // In the SDK's chain, keys in the environment outrank a profile. In the AWS CLI a named
    // profile wins, and the other way round would act on the wrong account.
    let config = loader.profile_name(profile).load().await;
    let mut providers = aws_config::provider_config::ProviderConfig::without_region()
        .with_behavior_version(config.behavior_version())
        .with_region(config.region().cloned());
    if let Some(client) = config.http_client() {
        providers = providers.with_http_client(client);
    }
    let credentials = ProfileFileCredentialsProvider::builder().configure(&providers).profile_name(profile).build();
    let credentials = NamedProfile(profile.to_owned(), credentials);
    Ok(config.into_builder().credentials_provider(SharedCredentialsProvider::new(credentials)).build())
}

/// The SDK's error for a profile that is not there does not name it.
#[derive(Debug)]
struct NamedProfile(String, ProfileFileCredentialsProvider);

impl ProvideCredentials for NamedProfile {
    fn provide_credentials<'a>(&'a self) -> future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        future::ProvideCredentials::new(async {
            self.1.provide_credentials().await.map_err(|error| match error {
                CredentialsError::CredentialsNotLoaded(_) => {
                    CredentialsError::invalid_configuration(format!("profile {:?} is not there, or has none", self.0))
                }
                error => error,
            })
        })
    }
}

/// `config`, acting as `role_arn`.
pub(crate) async fn assume_role(config: &SdkConfig, role_arn: &str) -> SdkConfig {
    let provider = AssumeRoleProvider::builder(role_arn).session_name("eksup").configure(config).build().await;
    config.to_builder().credentials_provider(SharedCredentialsProvider::new(provider)).build()
}

/// The SDK does not read `AWS_CA_BUNDLE`.
fn client_trusting(bundle: &std::path::Path) -> Result<SharedHttpClient> {
    let unusable = |cause: &dyn std::fmt::Display| {
        Error::new(ErrorKind::Io, format!("cannot use AWS_CA_BUNDLE={}", bundle.display()))
            .because(cause)
            .with_hint("point it at a file of PEM certificates, or unset it")
    };
    let pem = std::fs::read(bundle).map_err(|error| unusable(&error))?;
    // The SDK panics on a certificate that it cannot use.
    let mut roots = rustls::RootCertStore::empty();
    for certificate in CertificateDer::pem_slice_iter(&pem) {
        let certificate = certificate.map_err(|error| unusable(&error))?;
        roots.add(certificate).map_err(|error| unusable(&error))?;
    }
    if roots.is_empty() {
        return Err(unusable(&"it holds no certificate"));
    }
    let context = TlsContext::builder()
        .with_trust_store(TrustStore::empty().with_pem_certificate(pem))
        .build()
        .map_err(|error| unusable(&error))?;
    Ok(Builder::new().build_with_connector_fn(move |settings, components| {
        let mut connector = Connector::builder()
            .proxy_config(ProxyConfig::from_env())
            .tls_provider(tls::Provider::Rustls(CryptoMode::AwsLc))
            .tls_context(context.clone());
        connector.set_connector_settings(settings.cloned());
        connector.set_sleep_impl(components.and_then(|components| components.sleep_impl()));
        connector.build()
    }))
}
