import java.util.Map;
import org.apache.spark.sql.SparkSession;

/** Copies a table to a table and, day by day, to a folder. Then it dies in the middle of overwriting the copy. */
public class Copy {
  public static void main(String[] args) throws Exception {
    SparkSession spark = SparkSession.builder().getOrCreate();
    spark.table(args[0]).writeTo(args[1]).createOrReplace();
    for (String day : new String[] {"mon", "tue"}) {
      spark.table(args[0]).where("day = '" + day + "'").write().partitionBy("day").mode("overwrite")
          .options(Map.of("partitionOverwriteMode", "dynamic")).csv(args[2]);
    }
    spark.sql("insert overwrite " + args[1] + " select int(id), if(id = 0, 'new', reflect('Copy', 'die'))"
        + " from range(0, 2, 1, 2)");
  }

  public static String die() throws Exception {
    Thread.sleep(3000);
    Runtime.getRuntime().halt(137);
    return "";
  }
}
