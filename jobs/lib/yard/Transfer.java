// The executor's half of transfer.py. Janino, which compiles it, knows neither generics nor lambdas.

import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.Iterator;
import java.util.UUID;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FutureDataInputStreamBuilder;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.util.functional.FutureIO;
import org.apache.spark.api.java.function.FlatMapFunction;
import org.apache.spark.api.java.function.VoidFunction;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.util.SerializableConfiguration;

public class Transfer implements Serializable {
  /** The driver's Hadoop settings. */
  Broadcast settings;

  public Transfer using(Broadcast settings) {
    this.settings = settings;
    return this;
  }

  FileSystem fileSystem(Path path) throws IOException {
    return path.getFileSystem(((SerializableConfiguration) settings.value()).value());
  }
}

/** From the URI, start and length of each range, all joined with NUL, to their contents. */
public class ReadRanges extends Transfer implements FlatMapFunction {
  public Iterator call(Object ranges) {
    final String[] fields = ((String) ranges).split("\0");
    return new Iterator() {
      int at = 0;

      public boolean hasNext() {
        return at < fields.length;
      }

      public Object next() {
        try {
          return read(new Path(fields[at++]), Long.parseLong(fields[at++]), Integer.parseInt(fields[at++]));
        } catch (IOException error) {
          throw new UncheckedIOException(error);
        }
      }
    };
  }

  byte[] read(Path path, long start, int length) throws IOException {
    byte[] content = new byte[length];
    // Otherwise S3A asks for the rest of the file, and drops the connection when we stop short.
    FutureDataInputStreamBuilder opening = fileSystem(path).openFile(path);
    opening.opt("fs.option.openfile.read.policy", "random");
    opening.opt("fs.s3a.readahead.range", String.valueOf(length));
    FSDataInputStream stream = (FSDataInputStream) FutureIO.awaitFuture(opening.build());
    try {
      stream.readFully(start, content);
    } finally {
      stream.close();
    }
    return content;
  }
}

/** Takes a URI and its content in turns. */
public class WriteFiles extends Transfer implements VoidFunction {
  public void call(Object partition) throws IOException {
    for (Iterator frames = (Iterator) partition; frames.hasNext(); ) {
      String uri = new String((byte[]) frames.next(), "UTF-8");
      byte[] content = (byte[]) frames.next();
      Path target = new Path(uri);
      Path draft = uri.startsWith("s3") ? target : new Path(target.getParent(), "." + UUID.randomUUID());
      FileSystem fs = fileSystem(target);
      FSDataOutputStream stream = fs.create(draft, true);
      stream.write(content);
      stream.close();
      // HDFS refuses to replace the copy that an earlier attempt of the task wrote.
      if (draft != target && !fs.rename(draft, target) && !(fs.isFile(target) && fs.delete(draft, false))) {
        throw new IOException("cannot write " + uri);
      }
    }
  }
}
