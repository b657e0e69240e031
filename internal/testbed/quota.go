package testbed

import (
	"fmt"
	"testing"

	"hongbao/internal/cluster"
	"hongbao/lockclient"
)

// SetHardQuota limits the nodes under a path, as zkCli's "setquota -N" does. The server needs enforceQuota=true.
func SetHardQuota(t testing.TB, z *cluster.ZooKeeper, path string, nodes int) {
	t.Helper()
	client, err := lockclient.Dial(t.Context(), z.Addr(), lockclient.Options{})
	Need(t, err)
	defer client.Close()
	quota := "/zookeeper/quota" + path
	Need(t, client.EnsurePath(t.Context(), quota))
	limits := fmt.Appendf(nil, "count=-1,bytes=-1=;byteHardLimit=-1;countHardLimit=%d", nodes)
	Need(t, client.Write(t.Context(), lockclient.Create(quota+"/zookeeper_limits", limits)))
	Need(t, client.Write(t.Context(), lockclient.Create(quota+"/zookeeper_stats", []byte("count=0,bytes=0"))))
}
