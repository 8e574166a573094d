package components

import "github.com/pulumi/pulumi/sdk/v3/go/pulumi"

// EtcdArgs configures etcd, which runs on the servers.
type EtcdArgs struct {
	// Args maps flag names, without dashes, to values.
	Args map[string]string `yaml:"args,omitempty"`
	// ExposeMetrics serves them to nodes and pods, on port 2381.
	ExposeMetrics bool          `yaml:"exposeMetrics,omitempty"`
	Snapshots     SnapshotsArgs `yaml:"snapshots"`
	// RestoreFrom is the name of a snapshot in Snapshots.S3, or a URL. All servers are then ended and
	// rebuilt from it, once. To restore the same snapshot again, add "#" and any text.
	RestoreFrom string `yaml:"restoreFrom,omitempty"`
}

// SnapshotsArgs says when etcd is saved, and where.
type SnapshotsArgs struct {
	Enabled *bool `yaml:"enabled"`
	// Schedule is a cron schedule, in UTC.
	Schedule string `yaml:"schedule"`
	// Retention is how many are kept on each server, and in S3.
	Retention *int    `yaml:"retention"`
	S3        *S3Args `yaml:"s3,omitempty"`
}

// S3Args names a folder in an S3-compatible store, which the servers and the operator can both reach.
type S3Args struct {
	// Endpoint is a URL. It defaults to Amazon's for the Region.
	Endpoint string             `yaml:"endpoint,omitempty"`
	Region   string             `yaml:"region,omitempty"`
	Bucket   pulumi.StringInput `yaml:"bucket"`
	Folder   string             `yaml:"folder,omitempty"`
	// CACert, in PEM, is trusted for the endpoint in place of the public authorities.
	CACert string `yaml:"caCert,omitempty"`
	// AccessKey and SecretKey are always treated as secrets.
	AccessKey pulumi.StringInput `yaml:"accessKey"`
	SecretKey pulumi.StringInput `yaml:"secretKey"`
}
