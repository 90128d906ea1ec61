// A DTLS 1.3 peer with a PSK, on loopback. It echoes each message, and replaces its keys on "update".
// Usage: peer '<options as JSON>'
package main

import (
	"context"
	"crypto"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"

	"github.com/pion/dtls/v4"
	"github.com/pion/dtls/v4/pkg/crypto/ciphersuite"
	"github.com/pion/dtls/v4/pkg/protocol"
)

type options struct {
	Dial         int // the port; without one it listens
	Identity     string
	Key          []byte
	Suite        uint16
	Mtu          int
	ConnectionID int // its size; 0: the extension is left out
	Cookie       bool
	Exporter     struct {
		Label  string
		Length int
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal("failed: ", err)
	}
	return value
}

func connect(given options) *dtls.Conn {
	suite := ciphersuite.ID(given.Suite)
	psk := dtls.PSK{Identity: []byte(given.Identity), Key: given.Key}
	if suite == ciphersuite.TLS_AES_256_GCM_SHA384 {
		psk.Hash = crypto.SHA384
	}
	common := []dtls.Option{
		dtls.WithMinVersion(protocol.Version1_3),
		dtls.WithMaxVersion(protocol.Version1_3),
		dtls.WithCipherSuites(suite),
		dtls.WithMTU(given.Mtu),
		dtls.WithPSK(
			func() ([]dtls.PSK, error) { return []dtls.PSK{psk}, nil },
			func([][]byte) (*dtls.PSK, error) { return &psk, nil },
		),
	}
	if given.ConnectionID > 0 {
		ids := dtls.RandomCIDGenerator(given.ConnectionID)
		common = append(common, dtls.WithConnectionID(ids, dtls.CIDPathMigrationReject))
	}
	address := &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: given.Dial}
	if given.Dial != 0 {
		var own []dtls.ClientOption
		for _, option := range common {
			own = append(own, option)
		}
		return must(dtls.Client(must(net.ListenPacket("udp", "127.0.0.1:0")), address, own...))
	}
	own := []dtls.ServerOption{dtls.WithInsecureSkipVerifyHello(!given.Cookie)}
	for _, option := range common {
		own = append(own, option)
	}
	listener := must(dtls.ListenAddr("udp", address, own...))
	log.Println("listening", listener.Addr().(*net.UDPAddr).Port)
	return must(listener.Accept()).(*dtls.Conn)
}

func main() {
	log.SetFlags(0)
	var given options
	must(0, json.Unmarshal([]byte(os.Args[1]), &given))
	connection := connect(given)
	must(0, connection.Handshake())
	state, _ := connection.ConnectionState()
	fmt.Printf("exported %x\n", must(state.ExportKeyingMaterial(given.Exporter.Label, nil, given.Exporter.Length)))

	buffer := make([]byte, 2048)
	for {
		size, err := connection.Read(buffer)
		if errors.Is(err, io.EOF) {
			connection.Close()
			log.Println("closed cleanly")
			return
		}
		message := buffer[:must(size, err)]
		switch string(message) {
		case "update":
			must(0, connection.UpdateKeys(context.Background(), dtls.KeyUpdateOptions{RequestPeerUpdate: true}))
		case "close":
			must(0, connection.Close())
			return
		}
		must(connection.Write(message))
	}
}
