package apiproxy

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAReleaseGivesTheHeldEventsInOrder(t *testing.T) {
	t.Parallel()
	for name, accept := range map[string]string{"JSON": asJSON, "protobuf": asProtobuf, "metadata": asMetadata, "table": asTable} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, accept, Options{})
			r.write("create a")
			s := r.startWatch("includeObject=None")
			s.expect("add a")
			r.SetHeld(everything)
			r.write("create b", "update a", "delete b")
			assert.True(t, s.expect().Withheld)
			assert.Equal(t, []string{"add b", "update a", "delete b"}, r.drain(&r.kept))
			r.SetHeld(nil)
			assert.False(t, s.expect("add b", "update a", "delete b").Withheld)
		})
	}
}

func TestCoalesceLeavesOneEventPerObject(t *testing.T) {
	inEachEncoding(t, Options{}, func(_ *testing.T, r *rig) {
		r.write("create reborn", "create doomed")
		s := r.inform("")
		r.SetHeld(everything)
		r.write("create new", "delete reborn", "create brief", "update doomed", "create reborn", "delete brief", "delete doomed", "update new")
		r.settle()
		r.Coalesce(everything)
		s.expect()
		r.SetHeld(nil)
		s.expect("update reborn", "delete doomed", "add new")
	})
}

func TestLetCountsAcrossResourcesAndEachEventOnce(t *testing.T) {
	r := newRig(t, asJSON, Options{Held: everything})
	all, selected, secrets := r.startWatch(""), r.startWatch("labelSelector=name%3Da"), r.startWatchOf("secrets", "")
	r.settle()
	r.write("create s secrets", "create a", "create b", "create t secrets")
	r.settle()
	r.Let(named(), 2)
	assert.True(t, r.settle().Withheld)
	assert.ElementsMatch(t, []string{"add a", "add a", "add s"}, r.drain(&r.given))
	assert.Equal(t, [][]string{{"add a"}, {"add a"}, {"add s"}}, [][]string{all.read(1), selected.read(1), secrets.read(1)})
	r.SetHeld(func(resource string) bool { return resource == "configmaps" })
	secrets.expect("add t")
}

func TestAWatchResumedAfterAPartialReleaseLosesAndRepeatsNothing(t *testing.T) {
	inEachEncoding(t, Options{}, func(_ *testing.T, r *rig) {
		s := r.inform("")
		r.SetHeld(everything)
		r.write("create a", "create b")
		r.settle()
		r.Let(named("b"), 0)
		s.expect("add b")
		_ = s.Close()
		s = r.startWatch(s.resume)
		s.expect()
		r.SetHeld(nil)
		s.expect("add a")
		_ = s.Close()
		s = r.startWatch(s.resume)
		r.write("create c")
		s.expect("add c")
	})
}

func TestHeldEventsOutlastTheWatchOnTheServer(t *testing.T) {
	r := newRig(t, asJSON, Options{Held: everything})
	s := r.startWatch("timeoutSeconds=1")
	assert.Equal(t, []string{watchSeconds}, r.drain(&r.timeouts))
	r.write("create a")
	r.settle()
	r.awaitFeeds(func(feeds []*feed) bool { feeds[0].stop(); return feeds[0].ended })
	assert.False(t, s.expect().Owed)
	r.SetHeld(nil)
	assert.True(t, s.expect("add a").Owed)
	_, err := s.next()
	assert.ErrorIs(t, err, io.EOF)
}

func TestRelistDropsTheHeldEventsAndIsOwedAWatch(t *testing.T) {
	inEachEncoding(t, Options{}, func(t *testing.T, r *rig) {
		s := r.inform("")
		r.SetHeld(everything)
		r.write("create a")
		r.settle()
		r.Relist(everything)
		r.SetHeld(nil)
		assert.Equal(t, []string{"gone"}, s.read(1))
		assert.True(t, s.expect().Owed)
		names, resume := r.listed(r.startList(s.resume))
		assert.Equal(t, []string{"a"}, names)
		assert.True(t, r.settle().Owed)
		r.startWatch(resume)
		assert.False(t, r.settle().Owed)
	})
}

func TestAHoldKeepsBackTheInitialEvents(t *testing.T) {
	inEachEncoding(t, Options{Held: everything}, func(t *testing.T, r *rig) {
		r.write("create a", "create b")
		s := r.startWatch(watchList)
		s.expect()
		assert.Equal(t, []string{"add a", "add b", "synced"}, r.drain(&r.kept))
		r.Let(named("b"), 0)
		s.expect("add b")
		r.write("create c", "update a")
		r.settle()
		r.Coalesce(everything)
		r.Let(named(), 2)
		s.expect("add c", "add a", "synced")
	})
}

func TestAHoldKeepsBackAnInformersList(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		release func(*rig)
		names   []string
	}{
		"ordered":   {func(r *rig) { r.SetHeld(nil) }, []string{"a"}},
		"let":       {func(r *rig) { r.Let(named(), 1) }, []string{"a"}},
		"coalesced": {func(r *rig) { r.Coalesce(everything); r.SetHeld(nil) }, []string{"a", "b"}},
		"relist":    {func(r *rig) { r.Relist(everything); r.SetHeld(nil) }, []string{"a", "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, asProtobuf, Options{Held: everything})
			r.write("create a")
			list := r.startList(firstList)
			assert.False(t, r.await(func(s Status) bool { return s.Withheld && !s.Busy }).Owed)
			r.write("create b")
			plain, _ := r.listed(r.startList(""))
			assert.Equal(t, []string{"a", "b"}, plain)
			assert.Equal(t, http.StatusOK, (<-r.start(http.MethodGet, r.URL()+r.path("configmaps/a"), "", nil)).code)
			assert.Empty(t, list)
			c.release(r)
			names, _ := r.listed(list)
			assert.Equal(t, c.names, names)
		})
	}
}
