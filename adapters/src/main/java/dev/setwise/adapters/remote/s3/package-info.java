/** The remote store for S3, on the AWS SDK. */
@NullMarked
package dev.setwise.adapters.remote.s3;

import org.jspecify.annotations.NullMarked;
