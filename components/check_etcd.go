package components

import (
	"crypto/x509"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/slipway-iac/slipway/components/internal/infra"
)

const maxRetention = 1000

var (
	// reservedEtcdFlags are how those begin that say who a member is, whom it trusts and where its data lies.
	reservedEtcdFlags = []string{
		"name", "data-dir", "wal-dir", "config-file", "initial-advertise-", "initial-cluster", "listen-", "advertise-", "discovery",
		"cert-file", "key-file", "trusted-ca-file", "client-cert-", "peer-", "force-new-cluster",
	}
	bucketPattern   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{1,61}[A-Za-z0-9]$`)
	folderPattern   = regexp.MustCompile(`^([A-Za-z0-9_-][A-Za-z0-9._-]*(/|$))*$`)
	regionPattern   = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	snapshotPattern = regexp.MustCompile(`^[a-z0-9-]+-\d{8}T\d{6}Z\.db$`)
)

func (f *Findings) checkEtcd(etcd EtcdArgs) {
	for name, value := range etcd.Args {
		if slices.ContainsFunc(reservedEtcdFlags, func(start string) bool { return strings.HasPrefix(name, start) }) {
			f.Add("etcd.args."+name, nil, "is set by Slipway; remove it, and for metrics use etcd.exposeMetrics")
		} else if !flagPattern.MatchString(name) {
			f.Add("etcd.args."+name, name, "is not a flag's name; write it without dashes in front, as in quota-backend-bytes")
		}
		f.checkOneLine("etcd.args."+name, value)
	}
	// Kubernetes reads it with this same parser, and takes no time zone in it.
	text := etcd.Snapshots.Schedule
	if schedule, err := cron.ParseStandard(strings.ReplaceAll(text, "=", " ")); err != nil || schedule.Next(time.Now()).IsZero() {
		f.Add("etcd.snapshots.schedule", text, `is not a schedule that ever fires; give five fields in UTC, as in "15 */4 * * *", or a word such as @daily`)
	}
	if kept := *etcd.Snapshots.Retention; kept < 1 || kept > maxRetention {
		f.Add("etcd.snapshots.retention", kept, "is out of range; keep 1 to %d, or set etcd.snapshots.enabled to false", maxRetention)
	}
	if etcd.Snapshots.S3 != nil {
		f.checkS3("etcd.snapshots.s3.", *etcd.Snapshots.S3)
	}
	f.checkRestore(etcd)
}

func (f *Findings) checkS3(path string, s3 S3Args) {
	if !regionPattern.MatchString(s3.Region) {
		f.Add(path+"region", s3.Region, "is not a region; give one such as eu-west-1")
	} else if f.checkURL(path+"endpoint", s3.Endpoint, false) {
		if parsed, _ := url.Parse(s3.Endpoint); parsed.Path != "" {
			f.Add(path+"endpoint", s3.Endpoint, "has a path; give that as bucket and folder")
		}
	}
	if bucket := textOf(s3.Bucket); bucket != infra.Unknown && !bucketPattern.MatchString(bucket) {
		f.Add(path+"bucket", bucket, "is not a bucket's name; give that of one that exists, with no s3:// and no folder")
	}
	if !folderPattern.MatchString(s3.Folder) {
		f.Add(path+"folder", s3.Folder, "is not a folder; use letters, digits and . _ - between slashes")
	}
	if s3.CACert != "" && (strings.Contains(s3.CACert, "PRIVATE KEY") || !x509.NewCertPool().AppendCertsFromPEM([]byte(s3.CACert))) {
		f.Add(path+"caCert", nil, "is not a certificate; give its PEM text, and no key")
	}
	for key, value := range map[string]string{"accessKey": textOf(s3.AccessKey), "secretKey": textOf(s3.SecretKey)} {
		if value == "" {
			f.Add(path+key, nil, "is required; set it with `pulumi config set --secret --path`")
		}
	}
}

func (f *Findings) checkRestore(etcd EtcdArgs) {
	const path = "etcd.restoreFrom"
	switch source, isURL := etcd.source(); {
	case etcd.RestoreFrom == "":
	case isURL:
		// It may be signed, so it is never shown.
		if parsed, err := url.Parse(source); err != nil || parsed.User != nil || parsed.Host == "" || !strings.HasPrefix(parsed.Scheme, "http") {
			f.Add(path, nil, "is not a URL that servers can fetch; give an https:// one with no user name")
		}
	case !snapshotPattern.MatchString(source):
		f.Add(path, etcd.RestoreFrom, "is not a snapshot's name; give one that `slipway diagnose` or the bucket shows, without its folder, or a URL")
	case etcd.Snapshots.S3 == nil:
		f.Add(path, etcd.RestoreFrom, "needs etcd.snapshots.s3 to be fetched from; set that, or give a URL")
	}
}
