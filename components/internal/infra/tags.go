package infra

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-iac/slipway/components/internal/rollout"
)

// The keys of Slipway's own tags. They are on users' machines, so none may change.
const (
	TagPrefix  = "slipway:"
	TagCluster = TagPrefix + "cluster"
	// TagName is a machine's name in Slipway, which stays when someone renames it in the cloud's console.
	TagName = TagPrefix + "name"

	tagPool       = TagPrefix + "pool"
	tagKind       = TagPrefix + "kind"
	tagSlot       = TagPrefix + "slot"
	tagGeneration = TagPrefix + "generation"
	tagSettings   = TagPrefix + "settings-"

	kindServer, kindWorker, kindStandalone = "server", "worker", "standalone"

	// maxValue fits both EC2's tags and Nova's metadata.
	maxValue = 250
)

// EncodeTags returns a machine's tags as a cloud stores them.
func EncodeTags(tags rollout.Tags) map[string]string {
	kind := kindWorker
	if tags.Server {
		kind = kindServer
	} else if tags.Standalone {
		kind = kindStandalone
	}
	encoded := map[string]string{tagPool: tags.Pool, tagKind: kind, tagSlot: strconv.Itoa(tags.Slot), tagGeneration: tags.Generation}
	part := 0
	for _, key := range slices.Sorted(maps.Keys(tags.Settings)) {
		word := key + "=" + tags.Settings[key]
		if len(encoded[tagSettings+strconv.Itoa(part)])+1+len(word) > maxValue {
			part++
		}
		name := tagSettings + strconv.Itoa(part)
		encoded[name] = strings.TrimSpace(encoded[name] + " " + word)
	}
	return encoded
}

// DecodeTags reads what EncodeTags wrote, among any other tags.
func DecodeTags(encoded map[string]string) (rollout.Tags, error) {
	slot, err := strconv.Atoi(encoded[tagSlot])
	kind := encoded[tagKind]
	if err != nil || encoded[tagPool] == "" || encoded[tagGeneration] == "" || !slices.Contains([]string{kindServer, kindWorker, kindStandalone}, kind) {
		return rollout.Tags{}, fmt.Errorf("it has the tag %s, but not all of %s, %s, %s and %s; restore them, or remove the first if the machine is not the cluster's",
			TagCluster, tagPool, tagKind, tagSlot, tagGeneration)
	}
	tags := rollout.Tags{
		Pool: encoded[tagPool], Server: kind == kindServer, Standalone: kind == kindStandalone,
		Slot: slot, Generation: encoded[tagGeneration], Settings: map[string]string{},
	}
	for name, words := range encoded {
		if strings.HasPrefix(name, tagSettings) {
			for word := range strings.FieldsSeq(words) {
				key, digest, _ := strings.Cut(word, "=")
				tags.Settings[key] = digest
			}
		}
	}
	return tags, nil
}

// NameOf derives the name of one of the cluster's things in the cloud. It fits the limit, and
// differs from that of any other thing or cluster, even one of the same name in the same account.
func (c Cluster) NameOf(thing string, limit int) string {
	const suffixLength = 9
	sum := sha256.Sum256([]byte(c.ID + "/" + thing))
	room := limit - suffixLength
	// The cluster's name gives way first, since the thing's says more.
	name := c.Name[:min(len(c.Name), max(room/2, room-len(thing)-1))]
	name = strings.TrimRight(name, "-") + "-" + thing
	return fmt.Sprintf("%s-%x", strings.TrimRight(name[:min(len(name), room)], "-"), sum[:4])
}

// KubernetesName is what the cloud's controllers in the cluster know it by. The id keeps namesakes apart.
func (c Cluster) KubernetesName() string { return c.Name + "-" + c.ID }

// TagsWith returns the user's tags, the cluster's own and some more.
func (c Cluster) TagsWith(more map[string]string) map[string]string {
	tags := map[string]string{TagCluster: c.ID}
	maps.Copy(tags, c.Tags)
	maps.Copy(tags, more)
	return tags
}
