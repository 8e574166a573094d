package components

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/internal/releases"
)

const (
	checksumTimeout = time.Minute
	maxChecksumFile = 1 << 20
)

// checksums returns the sha256 of each of a pool's downloads. One that the user
// did not give is read from the publisher, and the first answer is kept for good.
// A pool with no work has been through this before, so nothing is fetched for it.
func (c *ClusterComponent) checksums(ctx *pulumi.Context, b *Blueprint, pool string, mayBeNew bool) (map[string]string, error) {
	downloads, sums := b.downloads(pool), map[string]string{}
	for _, artifact := range sortedKeys(downloads) {
		d := downloads[artifact]
		if sums[artifact] = d.sha256; d.sha256 != "" {
			continue
		}
		// The mirror is part of the name, so that a wrong answer goes when its source does.
		source := sha256.Sum256([]byte(b.Args.Downloads.BaseURL))
		name := fmt.Sprintf("%s-sha256-%s-%s-%s-%x", c.name, artifact, d.version, d.arch, source[:3])
		if _, known := c.keptChecksums[name]; !known {
			sum, err := c.keepChecksum(ctx, name, artifact, d, mayBeNew)
			if err != nil {
				return nil, err
			}
			c.keptChecksums[name] = sum
		}
		sums[artifact] = c.keptChecksums[name]
	}
	return sums, nil
}

func (c *ClusterComponent) keepChecksum(ctx *pulumi.Context, name, artifact string, d download, mayBeNew bool) (string, error) {
	return keepLookUp(ctx, c, name, func() (string, error) {
		sum, err := "", errors.New("the stack's state no longer has it; give it")
		if mayBeNew {
			sum, err = readChecksum(ctx.Context(), c.blueprint.site, d)
		}
		if err != nil {
			return "", fmt.Errorf("downloads.artifacts.%s.sha256.%s: is not given, and %w", artifact, d.arch, err)
		}
		return sum, nil
	})
}

func readChecksum(ctx context.Context, site infra.Site, d download) (string, error) {
	var file []byte
	var err error
	if site.ChecksumFile != nil {
		file, err = site.ChecksumFile(d.checksumURL)
	} else {
		// A site with a mirror may be unable to reach the publisher.
		file, err = fetch(ctx, cmp.Or(d.mirroredChecksumURL, d.checksumURL))
	}
	if err != nil {
		return "", fmt.Errorf("its checksum file could not be read: %w", err)
	}
	sum, err := releases.FindChecksum(file, d.url)
	if err != nil {
		return "", fmt.Errorf("its checksum file is of no use: %w", err)
	}
	return sum, nil
}

func fetch(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Timeout: checksumTimeout}).Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", url, response.Status)
	}
	return io.ReadAll(io.LimitReader(response.Body, maxChecksumFile))
}
