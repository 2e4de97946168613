package client;

import static client.Messages.text;

import com.google.gson.JsonObject;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateExpiredException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManagerFactory;

/** Whom to trust, and what to say of a server that fails the check. */
final class Tls {
    private Tls() {}

    /** Null for plain TCP. */
    static SSLSocketFactory factory(JsonObject flags) throws UsageException {
        String ca = text(flags, "ca");
        if (!text(flags, "server").matches("(tls|https)://.*")) {
            if (!ca.isEmpty()) {
                throw new UsageException("--ca needs a server that starts with tls:// or https://");
            }
            return null;
        }
        if (ca.isEmpty()) {
            return (SSLSocketFactory) SSLSocketFactory.getDefault();
        }
        try (InputStream file = new FileInputStream(ca)) {
            KeyStore roots = KeyStore.getInstance(KeyStore.getDefaultType());
            roots.load(null, null);
            CertificateFactory reader = CertificateFactory.getInstance("X.509");
            for (Certificate root : reader.generateCertificates(file)) {
                roots.setCertificateEntry("root-" + roots.size(), root);
            }
            if (roots.size() == 0) {
                throw new CertificateException("it is empty");
            }
            TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
            trust.init(roots);
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, trust.getTrustManagers(), null);
            return context.getSocketFactory();
        } catch (IOException | GeneralSecurityException error) {
            throw new UsageException(
                    "--ca " + ca + " is not a readable PEM certificate: " + error.getMessage());
        }
    }

    static Socket secure(Socket layered, String host) throws IOException, FatalException {
        SSLSocket tls = (SSLSocket) layered;
        SSLParameters parameters = tls.getSSLParameters();
        // Without this, Java takes a certificate that was made for any other host.
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        tls.setSSLParameters(parameters);
        try {
            tls.startHandshake();
            // The handshake skips the dates of a certificate that --ca itself holds.
            ((X509Certificate) tls.getSession().getPeerCertificates()[0]).checkValidity();
            return tls;
        } catch (CertificateException error) {
            tls.close();
            throw refusal(host, error);
        } catch (IOException error) {
            tls.close();
            if (error.getCause() instanceof CertificateException) {
                throw refusal(host, error);
            }
            if (error instanceof SSLException && !(error.getCause() instanceof IOException)) {
                throw new FatalException("that port of " + host + " does not seem to speak "
                        + "TLS (" + error.getMessage() + "); try it without tls://, "
                        + "or with http://");
            }
            throw error;
        }
    }

    private static FatalException refusal(String host, Throwable error) {
        if (error.getCause() != null) {
            return refusal(host, error.getCause());
        }
        boolean expired = error instanceof CertificateExpiredException;
        return new FatalException("the certificate of " + host + " is refused: "
                + (expired ? "it has expired" : error.getMessage())
                + "; check the address, or give your class's CA certificate with --ca FILE");
    }
}
