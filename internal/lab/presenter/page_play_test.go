package presenter

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"hongbao/internal/testbed"
)

// tap makes moves with the buttons.
func (p *tab) tap(schedule string) {
	p.t.Helper()
	for code := range strings.SplitSeq(schedule, ".") {
		made := p.count("li.move")
		p.click(`.controls [data-code="` + code + `"]`)
		p.awaitCount("li.move", made+1)
	}
}

func TestAGuestSolvesAPuzzleByThumbAndSharesIt(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	p := b.open(b.publicURL(), phoneSize)
	p.click(`nav a[href="#play"]`)
	p.await(".puzzle")
	p.shoot("play-puzzles")
	p.click(`a[href="#play/asleep"]`)
	p.awaitText(".score", "par 10")
	p.await(".controls")
	p.tap("1.1.1.h1.t")
	p.awaitText(".payer", "hung · holds the lock")
	p.click(".undo")
	p.awaitCount("li.move", 4)
	p.click(".undo")
	p.awaitCount("li.move", 3)
	p.tap("f1.t.2.2")
	p.awaitText(".payer", "believes it holds")
	p.shoot("play-believes")
	p.tap("2.2.1")
	p.awaitText(".won", "Solved in 10")
	p.awaitText(".sums.over", "¥125.00")
	p.shoot("play-solved")
	if p.count(".edit") > 0 {
		t.Error("a guest is offered the editor")
	}

	link := eval[string](p, "location.href")
	other := b.open(link, smallProjectorSize)
	other.awaitCount("li.move.loud", 2) // the stale read, and the write that it spoils
	const hidden = `document.querySelector(".moves").scrollHeight > document.querySelector(".moves").clientHeight`
	if eval[bool](other, hidden) {
		t.Error("the first moves are out of sight")
	}
	p.click(".back")
	p.awaitText(".solved", "10 moves")

	changed := b.open(link+"&lock=def+acquire():+pass", phoneSize)
	changed.awaitText(".problem", "only the presenter")
}

func TestThePresenterPlaysByKeyboardAndHasAnEditJudged(t *testing.T) {
	t.Parallel()
	p := newBrowser(t).presenter("play")
	p.click(`a[href="#play/fence"]`)
	p.await(".controls")
	p.do(chromedp.KeyEvent("111ft221"))
	p.awaitText(".latest .answer", "refused")
	p.awaitText(".listing .here", "check(node)")
	p.shoot("play-fence")
	p.do(chromedp.KeyEvent(kb.Backspace))
	p.awaitCount("li.move", 7)
	p.click(".judge")
	p.await(".tale.passed")

	p.click(".edit")
	p.await("textarea")
	source := eval[string](p, `document.querySelector("textarea").value`)
	p.fill("textarea", "def acquire():\n    x = 'x'\n    while True:\n        x += x\ndef release(hold):\n    pass")
	p.click(".judge")
	p.awaitText(".problem", "memory")
	p.fill("textarea", strings.Replace(source, "check(node)", "", 1))
	p.shoot("play-editor")
	p.click(".judge")
	p.awaitCount("li.move", 1) // it plays by itself
	p.do(chromedp.KeyEvent(strings.Repeat(kb.ArrowRight, 10)))
	p.awaitText(".tale.loud", "will overpay")
	p.do(chromedp.Reload())
	p.awaitText(".tale.loud", "will overpay")
}

func TestAnExerciseIsMendedInTheStaticSite(t *testing.T) {
	t.Parallel()
	b, dir := newBrowser(t), t.TempDir()
	if output, err := exec.Command("go", "run", "hongbao/cmd/site", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	engine, err := os.ReadFile(filepath.Join(dir, "engine.wasm"))
	must(t, err)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(engine)
	if must(t, packer.Close()); packed.Len() > 3_000_000 {
		t.Errorf("the engine is %d bytes, gzipped", packed.Len())
	}
	var loaded atomic.Bool
	files := http.StripPrefix("/some/course/", http.FileServer(http.Dir(dir)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		loaded.CompareAndSwap(false, strings.HasSuffix(r.URL.Path, ".wasm"))
		files.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)

	b.home = strings.Replace(server.URL, "127.0.0.1", testHost, 1) + "/some/course/"
	p := b.open(b.home, projectorSize)
	if p.await(".puzzle"); loaded.Load() {
		t.Error("the list has loaded the engine")
	}
	p.click(`a[href="#play/exercise-1"]`)
	p.await(".controls")
	p.tap("1.2.1.2")
	p.awaitText(".tale.loud", "both hold the lock")
	p.click(".edit")
	p.fill("textarea", "def acquire(:")
	p.click(".judge")
	p.awaitText(".problem", "exercise-1.star:1:")
	p.fill("textarea", `def acquire():
    while not redis("SET", key, me, "NX", "PX", lease):
        wait()
def guards(hold, fund):
    return [check(fund.path, fund.version)]
def release(hold):
    redis("EVAL", DELETE_IF_MINE, 1, key, me)`)
	p.click(".judge")
	p.await(".tale.passed")
}

func TestAnExportPlaysFromAFile(t *testing.T) {
	t.Parallel()
	b, dir := newBrowser(t), t.TempDir()
	const source = "# </script><b id=bold>\ndef acquire():\n    pass\ndef release(hold):\n    pass\n"
	must(t, os.WriteFile(filepath.Join(dir, "my lock.star"), []byte(source), 0o600))
	judge := exec.Command(testbed.Binary(t), "judge", "my lock.star", "--export", "pages")
	judge.Dir = dir
	if output, _ := judge.CombinedOutput(); judge.ProcessState.ExitCode() != 1 {
		t.Fatalf("%s", output)
	}
	b.home = "file://" + filepath.Join(dir, "pages", "my-lock.money.html")
	p := b.open(b.home, projectorSize)
	p.awaitText(".listing", "</script><b id=bold>")
	p.click(".redo")
	p.awaitText(".tale", "r1 reads the fund")
	p.do(chromedp.KeyEvent(kb.End))
	p.awaitText(".tale.loud", "will overpay")
	p.shoot("play-export")
}
