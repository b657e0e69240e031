package teaching

import (
	"cmp"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"

	"hongbao/internal/lab/locks"
	"hongbao/internal/lab/replica/probe"
	"hongbao/lockclient"
	"hongbao/lockclient/backoff"
)

func (t *try) zooKeeper(call *locks.Call) (any, error) {
	client := t.store.Client()
	switch call.Op {
	case locks.Create:
		return t.create(call)
	case locks.Set:
		return applied(client.Insist(t.ctx, lockclient.Set(call.Path, []byte(call.Data), int32(call.Number))))
	case locks.Delete:
		return t.delete(call.Path, call.Number)
	case locks.Fence:
		return t.raiseFence(call.Path, call.Number)
	case locks.Children:
		names, _, err := client.Children(t.ctx, call.Path)
		slices.Sort(names)
		_, err = applied(err)
		return locks.Listing(strings.Join(names, "/")), err
	}
	data, stat, err := client.Get(t.ctx, call.Path)
	if found, err := applied(err); !found {
		return nil, err
	}
	if labelOf(data).Owner != "" {
		data = nil
	}
	return locks.Node{Data: string(data), Version: int64(stat.Version)}, nil
}

// applied turns ZooKeeper's everyday refusals into a no.
func applied(err error) (bool, error) {
	for _, no := range []error{lockclient.ErrNoNode, lockclient.ErrBadVersion, lockclient.ErrNotEmpty} {
		if errors.Is(err, no) {
			return false, nil
		}
	}
	return err == nil, err
}

// A label is what a sequential node holds if its script gave it no data, and a script does not see it. It has
// lockclient's form, so that the lock's queue shows the replica's name, and it finds the node after a lost reply.
type label struct {
	Version int    `json:"v"`
	Owner   string `json:"owner"`
	Try     string `json:"client"`
}

func labelOf(data []byte) (l label) {
	if json.Unmarshal(data, &l) != nil || !strings.Contains(l.Try, ownerSeparator) {
		return label{}
	}
	return l
}

// create tries again after a lost reply, unless it finds its own node, which it knows by the data.
func (t *try) create(call *locks.Call) (any, error) {
	client, data := t.store.Client(), []byte(call.Data)
	if call.Sequential && len(data) == 0 {
		data, _ = json.Marshal(label{1, client.Owner(), t.names.Me}) // strings always encode
	}
	op := lockclient.Create(call.Path, data)
	if call.Ephemeral {
		op = lockclient.CreateEphemeral(call.Path, data)
	}
	if call.Sequential {
		op = op.Sequential()
	}
	parent, made := path.Dir(call.Path+"0"), ""
	for pauses := new(backoff.Backoff); made == ""; {
		if _, err := client.Session(t.ctx); err != nil {
			return nil, err
		}
		receipt, err := client.Send(t.ctx, op)
		if made = path.Base(receipt.Created); errors.Is(err, lockclient.ErrUnknown) {
			_ = pauses.Wait(t.life) // the barrier reports the end of it
			made, err = t.findOwn(parent, call.Path, string(data))
		}
		if errors.Is(err, lockclient.ErrNodeExists) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	made = parent + "/" + made
	if t.nodes[made] = string(data); call.Ephemeral {
		t.ephemerals = append(t.ephemerals, made)
	}
	return made, nil
}

// findOwn returns the name of a child with some prefix and data that the try does not know of, or "". It has no
// deadline, since a node that nobody knows of would keep the lock for ever.
func (t *try) findOwn(parent, prefix, data string) (string, error) {
	client := t.store.Client()
	if err := client.Barrier(t.life); err != nil {
		return "", err
	}
	names, _, err := client.Children(t.life, parent)
	for _, name := range names {
		node := parent + "/" + name
		if _, known := t.nodes[node]; known || !strings.HasPrefix(node, prefix) {
			continue
		}
		if found, _, missing := client.Get(t.life, node); missing == nil && string(found) == data {
			return name, nil
		}
	}
	return "", err
}

// delete tries again after a lost reply only if the node is still one that the try made.
func (t *try) delete(node string, version int64) (bool, error) {
	client := t.store.Client()
	for pauses := new(backoff.Backoff); ; {
		err := client.Write(t.ctx, lockclient.Delete(node, int32(version)))
		if !errors.Is(err, lockclient.ErrUnknown) {
			if err == nil {
				t.ephemerals = slices.DeleteFunc(slices.Clone(t.ephemerals),
					func(own string) bool { return own == node })
				delete(t.nodes, node)
			}
			return applied(err)
		}
		if err := cmp.Or(pauses.Wait(t.ctx), client.Barrier(t.ctx)); err != nil {
			return false, err
		}
		own, made := t.nodes[node]
		if found, _, err := client.Get(t.ctx, node); err != nil || !made || string(found) != own {
			return true, nil //nolint:nilerr // to send it again might delete someone else's node
		}
	}
}

// watch returns when a node has changed or gone.
func (t *try) watch(node string) error {
	changed, err := t.store.Client().Watch(t.ctx, node)
	if watching, err := applied(err); !watching {
		return err
	}
	waiting := t.event(probe.Waiting)
	if t.probe.Tracing() {
		data, _, _ := t.store.Client().Get(t.ctx, node) // only to say whose it is
		owner, _, _ := strings.Cut(string(data), ownerSeparator)
		waiting.Detail, waiting.Result = t.names.Shorten(node), cmp.Or(labelOf(data).Owner, owner)
	}
	t.probe.Step(waiting)
	if err := t.waitFor(changed); err != nil {
		return err
	}
	t.probe.Step(t.event(probe.Woke))
	return nil
}

// raiseFence stores a token in a node, and returns the node's version, or nil if a higher token is there.
func (t *try) raiseFence(node string, token int64) (any, error) {
	client, text := t.store.Client(), []byte(strconv.FormatInt(token, 10))
	for {
		data, stat, err := client.Get(t.ctx, node)
		switch highest, _ := strconv.ParseInt(string(data), 10, 64); {
		case errors.Is(err, lockclient.ErrNoNode):
			err = client.Insist(t.ctx, lockclient.Create(node, text))
		case err != nil, highest > token:
			return nil, err
		case highest == token:
			return int64(stat.Version), nil
		default:
			err = client.Insist(t.ctx, lockclient.Set(node, text, stat.Version))
		}
		// If another was quicker, the next read shows it.
		if err != nil && !errors.Is(err, lockclient.ErrNodeExists) && !errors.Is(err, lockclient.ErrBadVersion) {
			return nil, err
		}
	}
}
