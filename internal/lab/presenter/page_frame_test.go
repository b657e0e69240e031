package presenter

import (
	"fmt"
	"mime"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"hongbao/web/api"
)

// reloadWith has a script run before the page's own.
func (p *tab) reloadWith(script string) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, page.AddScriptToEvaluateOnNewDocument,
		page.AddScriptToEvaluateOnNewDocumentParams{Source: script})
	must(p.t, err)
	p.do(chromedp.Reload())
}

func TestThePageWorksWithNoStorageAndTellsAnOldBrowser(t *testing.T) {
	t.Parallel()
	must(t, mime.AddExtensionType(".css", "text/plain")) // as some Windows machines have it
	b := newBrowser(t)
	b.create(api.Terms{Amount: "8", Shares: 2, Listed: true})
	p := b.open(b.publicURL(), phoneSize)
	p.reloadWith(`Object.defineProperty(window, "localStorage", {get() { throw new DOMException("blocked") }})`)
	p.fill("#name", "Noor")
	p.click(".welcome button")
	p.click(".coin")
	p.awaitText(".claim .name", "Noor")
	p.until(`!document.querySelector(".too-old").checkVisibility()`) // which takes the styles

	p.reloadWith(`CSS.supports = () => false`)
	p.until(`document.querySelector(".too-old").checkVisibility()`)
}

func TestGuestsAndThePresenterWorkBehindAProxyWithAPassword(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	b.intercept.Store(new(func(w http.ResponseWriter, r *http.Request, gateway http.Handler) {
		if _, password, _ := r.BasicAuth(); password != "secret" {
			w.Header().Set("WWW-Authenticate", `Basic realm="class"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		gateway.ServeHTTP(w, r)
	}))
	plain := b.home
	b.home = "http://"
	logIn := func(size [2]int64, fragment string) *tab {
		p := b.open(strings.Replace(plain, "//", "//class:secret@", 1)+"healthz", size)
		p.excuse("favicon")
		p.do(chromedp.Navigate(plain + fragment))
		return p
	}
	stage := logIn(projectorSize, "#token="+testToken)
	stage.click(`nav a[href="#stage"]`)
	stage.click(".send")
	guest := logIn(phoneSize, "")
	guest.fill("#name", "Noor")
	guest.click(".welcome button")
	guest.click(".coin")
	stage.awaitText(".claim .name", "Noor")
}

func TestAShareThatIsPaidTwiceShowsAndACrowdAsksFirst(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	phone, stage := b.phone(b.publicURL(), "Noor"), b.presenter("stage")
	sent := b.create(api.Terms{Amount: "100", Shares: 100, Split: "equal", Strategy: "local", Listed: true})
	for i, replica := range b.replicas[:2] { // each has a fund of its own
		_, err := b.gateway.Client(replica.URL).Claim(t.Context(), sent.ID, api.ClaimRequest{User: fmt.Sprint("u", i)})
		must(t, err)
	}
	phone.click(".coin")
	phone.awaitText(".warning", "paid twice")
	stage.await(".twice")

	stage.until(`document.querySelector(".phones b").textContent > 0`)
	eval[bool](stage, `window.confirm = (question) => !(window.asked = question), true`)
	stage.click(".crowd")
	if stage.until(`window.asked`); stage.count(".halt") > 0 || b.newest().Claimed != 3 {
		t.Error("the crowd came, though the answer was no")
	}
}

func TestAClickerAndTheSpaceBarDriveALesson(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	p := b.presenter("lessons")
	p.do(chromedp.MouseClickXY(500, 40)) // the header, between the name and the menu
	p.click(`a[href="#lessons/no-lease"]`)
	p.await(".question")
	p.do(chromedp.KeyEvent(kb.PageDown))
	p.await(`.toggle[aria-label^="Pause"]`)
	p.click(".language")
	p.do(chromedp.KeyEvent(" "))
	p.await(`.toggle[aria-label^="播放"]`)
	p.do(chromedp.KeyEvent(kb.End))
	p.awaitText(".seal b", "卡死")
}
