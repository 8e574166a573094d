package infra

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-iac/slipway/components/internal/rollout"
)

func TestTagsFitACloudAndComeBackWhole(t *testing.T) {
	tags := rollout.Tags{Pool: "workers", Standalone: true, Slot: 12, Generation: "abcdef", Settings: map[string]string{}}
	for i := range 40 {
		tags.Settings[fmt.Sprint("some.setting", i)] = "01234567"
	}
	encoded := EncodeTags(tags)
	for key, value := range encoded {
		if len(value) > 255 {
			t.Errorf("%s has %d characters", key, len(value))
		}
	}
	encoded["team"] = "platform"
	decoded, err := DecodeTags(encoded)
	if diff := cmp.Diff(tags, decoded); diff != "" || err != nil {
		t.Error(diff, err)
	}
	delete(encoded, tagGeneration)
	if _, err := DecodeTags(encoded); err == nil {
		t.Error("a machine that has lost a tag is taken for an outdated one")
	}
}
