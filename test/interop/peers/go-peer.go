// A crypto/tls client or server that joins one connection to standard input and output. Its one argument is a
// JSON object of settings, and it tells what happens on standard error, a line at a time.
package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
)

type keyPair struct{ Cert, Key string }

type settings struct {
	Dial        string // Empty in a server.
	Certificate *keyPair
	StaleTicket *keyPair
	CA          string
	Groups      []tls.CurveID
	ALPN        []string
	TLS12       bool
	Exporter    struct {
		Label  string
		Length int
	}
}

func tell(event string, detail any) { fmt.Fprintln(os.Stderr, event, detail) }

func check(err error) {
	if err != nil {
		tell("failed:", err)
		os.Exit(1)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func (pair *keyPair) load() []tls.Certificate {
	return []tls.Certificate{must(tls.X509KeyPair([]byte(pair.Cert), []byte(pair.Key)))}
}

func (s *settings) config() *tls.Config {
	config := &tls.Config{ServerName: "localhost", CurvePreferences: s.Groups, NextProtos: s.ALPN}
	if s.Certificate != nil {
		config.Certificates = s.Certificate.load()
	}
	if s.CA != "" {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(s.CA))
		config.RootCAs, config.ClientCAs, config.ClientAuth = roots, roots, tls.RequireAndVerifyClientCert
	}
	if s.TLS12 {
		config.MaxVersion = tls.VersionTLS12
	}
	return config
}

// accept returns the first connection whose handshake succeeds.
func accept(listener net.Listener, config *tls.Config) *tls.Conn {
	for {
		conn := tls.Server(must(listener.Accept()), config)
		err := conn.Handshake()
		if err == nil {
			return conn
		}
		tell("failed:", err)
		conn.Close()
	}
}

// fetchTicket leaves a ticket in the client's configuration, from a server that is then gone.
func fetchTicket(client *tls.Config, server *keyPair) {
	client.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	go func() { accept(listener, &tls.Config{Certificates: server.load()}).Close() }()
	conn := must(tls.Dial("tcp", listener.Addr().String(), client))
	defer conn.Close()
	must(io.ReadAll(conn))
}

// strictConn turns the socket's end into an error, which crypto/tls would take for a close between records.
type strictConn struct{ net.Conn }

func (conn strictConn) Read(into []byte) (int, error) {
	size, err := conn.Conn.Read(into)
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	return size, err
}

type strictListener struct{ net.Listener }

func (listener strictListener) Accept() (net.Conn, error) {
	conn, err := listener.Listener.Accept()
	return strictConn{conn}, err
}

func (s *settings) open() *tls.Conn {
	config := s.config()
	if s.Dial == "" {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		tell("listening", listener.Addr())
		return accept(strictListener{listener}, config)
	}
	if s.StaleTicket != nil {
		fetchTicket(config, s.StaleTicket)
	}
	conn := tls.Client(strictConn{must(net.Dial("tcp", s.Dial))}, config)
	check(conn.Handshake())
	return conn
}

func (s *settings) report(state tls.ConnectionState) string {
	report := map[string]string{
		"suite":    tls.CipherSuiteName(state.CipherSuite),
		"exporter": hex.EncodeToString(must(state.ExportKeyingMaterial(s.Exporter.Label, nil, s.Exporter.Length))),
	}
	if state.NegotiatedProtocol != "" {
		report["alpn"] = state.NegotiatedProtocol
	}
	if len(state.PeerCertificates) > 0 {
		report["peerName"] = state.PeerCertificates[0].Subject.CommonName
	}
	return string(must(json.Marshal(report)))
}

func main() {
	var s settings
	check(json.Unmarshal([]byte(os.Args[1]), &s))
	conn := s.open()
	tell("secured", s.report(conn.ConnectionState()))
	go func() {
		must(io.Copy(conn, os.Stdin))
		check(conn.CloseWrite())
	}()
	must(io.Copy(os.Stdout, conn))
	tell("closed", "cleanly")
	// Close sends no close_notify if the other goroutine has not yet returned from a Write. This waits for it.
	conn.CloseWrite()
	conn.Close()
}
