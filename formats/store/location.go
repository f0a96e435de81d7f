package store

import (
	"path"
	"strings"

	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/internal/lazy"
)

const s3Scheme = "s3://"

var (
	// A scheme has two letters or more, since one is a Windows drive.
	schemeStart = lazy.Regexp(`^\s*([A-Za-z][A-Za-z0-9+.-]+):[/\\]`)
	// These are addresses that have lost a character, or that follow a folder.
	brokenAddress = lazy.Regexp(`(?i)^\s*(s3a?(:|;?//)|file:|:/)|..://`)
)

// IsRemote reports whether a location is an address with a scheme, such as s3://, rather than a path.
func IsRemote(location string) bool {
	scheme, _, found := strings.Cut(location, "://")
	// One letter is a Windows drive.
	return found && len(scheme) > 1 && !strings.ContainsAny(scheme, `/\`)
}

// Canonical spells Hadoop's s3a:// as s3://, so that a file has one name.
func Canonical(location string) string {
	if scheme, address, _ := strings.Cut(location, "://"); IsRemote(location) && strings.EqualFold(scheme, "s3a") {
		return s3Scheme + address
	}
	return location
}

// CleanKey is path.Clean for a name in a bucket, where "a//b" and "/a" are keys of their own.
func CleanKey(key string) string {
	key = strings.TrimRight(key, "/")
	if strings.Contains("/"+key, "//") {
		return key
	}
	return path.Clean(key)
}

// Join is path.Join, but keeps a folder that has a doubled slash, as one in a bucket can.
func Join(folder, name string) string {
	if strings.Contains(folder, "//") {
		return folder + "/" + name
	}
	return path.Join(folder, name)
}

// CheckLocation refuses what a person gave as a location if it is neither an S3 address nor plainly
// a local path. Its errors do not quote the location, which may hold a password.
func CheckLocation(location string) error {
	if address, isS3 := cutS3(location); isS3 {
		return checkBucket(address)
	}
	scheme := schemeStart().FindStringSubmatch(location)
	switch {
	case strings.HasPrefix(location, "~"):
		return fault.New(fault.Usage, "the path starts with ~, which only a shell takes for a home folder").
			Fix("write ${HOME} in its place, or ./~ for a name that does start so")
	case scheme != nil && !strings.EqualFold(scheme[1], "s3") && !strings.EqualFold(scheme[1], "s3a"):
		return errScheme(scheme[1])
	case brokenAddress().MatchString(location):
		return fault.New(fault.Usage, "this is neither a local path nor a well-formed address").Fix("write s3://bucket/prefix, or a path without a scheme")
	}
	return nil
}

func errScheme(scheme string) error {
	return fault.New(fault.Usage, "%s: addresses are not supported", scheme).Fix("use s3://bucket/prefix, or a local path, such as that of a mount")
}

// cutS3 returns an S3 address without its scheme.
func cutS3(location string) (address string, isS3 bool) {
	scheme, address, found := strings.Cut(Canonical(location), "://")
	return address, found && strings.EqualFold(scheme, "s3")
}

func checkBucket(address string) error {
	name, _, _ := strings.Cut(address, "/")
	if name == "" || strings.ContainsAny(name, `@:?# *[\`) {
		return fault.New(fault.Usage, "an s3:// address must start with the name of a bucket").
			Fix("write s3://bucket/prefix; credentials and AWS_ENDPOINT_URL belong in the environment")
	}
	return nil
}
