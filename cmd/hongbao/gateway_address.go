package main

import (
	"cmp"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"

	"hongbao/web/api"
)

// listenFlags say where a gateway listens, and where phones find it.
type listenFlags struct {
	Listen    string `default:"127.0.0.1:8080" help:"The address to serve the page on."`
	PublicURL string `name:"public-url" placeholder:"URL" help:"${public_url}"`
}

// Validate also gives the public URL its one form, which ends in a slash.
func (f *listenFlags) Validate() error {
	if err := checkListen(f.Listen); err != nil {
		return err
	}
	if f.PublicURL = strings.TrimSpace(f.PublicURL); f.PublicURL == "" {
		return nil
	}
	link, _, _ := strings.Cut(f.PublicURL, "?")
	base, err := api.ParseURL(link)
	if err != nil || !strings.Contains(link, "://") { // a tunnel may want either scheme
		return errors.New(
			"--public-url must start with http:// or https:// and name a host, such as https://party.example.com")
	}
	f.PublicURL = base.String() + "/"
	return nil
}

// addresses lists where phones may reach a listener, the likeliest first.
func (f *listenFlags) addresses(bound *net.TCPAddr) (urls []string) {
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
			if network, ok := addr.(*net.IPNet); ok && link.Flags&net.FlagRunning != 0 && network.IP.To4() != nil &&
				network.IP.IsGlobalUnicast() {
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
