package main

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// doorFlags say where a gateway listens, and where phones find it.
type doorFlags struct {
	Listen    string `default:"127.0.0.1:8080" help:"The address to serve the page on."`
	PublicURL string `name:"public-url" placeholder:"URL" help:"The address for the QR code, where a tunnel or a proxy leads here."`
}

// Validate also gives the public URL its one form, which ends in a slash.
func (f *doorFlags) Validate() error {
	if err := checkListen(f.Listen); err != nil {
		return err
	}
	if f.PublicURL = strings.TrimSpace(f.PublicURL); f.PublicURL == "" {
		return nil
	}
	parsed, err := url.Parse(f.PublicURL)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("--public-url must start with http:// or https:// and name a host, such as https://party.example.com")
	}
	// A pasted presenter's link must not put the token into the QR code.
	f.PublicURL = (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: strings.TrimRight(parsed.Path, "/") + "/"}).String()
	return nil
}

// addresses lists where phones may reach a listener, the likeliest first.
func (f *doorFlags) addresses(bound *net.TCPAddr) (urls []string) {
	if f.PublicURL != "" {
		urls = append(urls, f.PublicURL)
	}
	if bound.IP.IsUnspecified() {
		for _, ip := range networkIPs() {
			urls = append(urls, localURL(&net.TCPAddr{IP: ip, Port: bound.Port}))
		}
	}
	if len(urls) == 0 {
		return []string{localURL(bound)}
	}
	return urls
}

// localURL is where this machine reaches its own listener.
func localURL(bound *net.TCPAddr) string {
	host := bound.IP.String()
	if bound.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, strconv.Itoa(bound.Port)) + "/"
}

// networkIPs lists this machine's IPv4 addresses on links that are up. Wi-Fi mostly has
// 192.168 or 10, while containers' bridges have 172, and VPNs no broadcast.
func networkIPs() (ips []net.IP) {
	links, _ := net.Interfaces() // with none, the page says that phones can't join
	rank := map[string]int{}
	for _, link := range links {
		addrs, _ := link.Addrs()
		for _, addr := range addrs {
			if network, ok := addr.(*net.IPNet); ok && link.Flags&net.FlagRunning != 0 && network.IP.To4() != nil && network.IP.IsGlobalUnicast() {
				ips = append(ips, network.IP)
				if link.Flags&net.FlagBroadcast != 0 {
					rank[network.IP.String()] = 1 + map[byte]int{192: 2, 10: 1}[network.IP.To4()[0]]
				}
			}
		}
	}
	slices.SortStableFunc(ips, func(a, b net.IP) int { return cmp.Compare(rank[b.String()], rank[a.String()]) })
	return ips
}
